# The pipeline. `check` writes data/plans: the settings, libraries and code behind each stage.
# Stages depend on those, so an edit reruns only what it can change.
# Files in git are `persist`, so that DVC never deletes them, and come from cheap stages.

vars: [{imported: {}, combined: {}, members: {}}]

stages:
  check: {cmd: python -m stages.check, always_changed: true, outs: [data/plans]}

  # Data
  fetch: {cmd: python -m stages.fetch, deps: [data/plans/fetch.code], params: [data.sha256], outs: [data/raw]}
  validate:
    cmd: python -m stages.validate
    deps: [data/plans/validate.code, data/raw]
    outs: [reports/data/validation.json: &git {cache: false, persist: true}]
  extra:
    foreach: ${data.extra_train}
    do:
      cmd: python -m stages.extra
      deps: [data/plans/extra.code, data/raw, reports/data/validation.json, "${item}"]
      outs: ["data/extra/${item}.parquet"]
  prepare:
    cmd: python -m stages.prepare
    deps: [data/plans/prepare.code, data/raw, data/extra, reports/data/validation.json]
    params: [data.extra_train]
    outs: [&rows data/prepared/train.parquet, &dev data/prepared/dev.parquet, &test data/prepared/test.parquet, data/prepared/sources.json]
  pair:
    cmd: python -m stages.pair
    deps: [data/plans/pair.code, *rows, *dev, *test]
    outs: [data/pairs, reports/data/pairs.json: *git]
  synonyms:
    cmd: python -m stages.synonyms
    deps: [data/plans/synonyms.code, *rows, *dev, *test]
    params: [families.ser]
    outs: [data/synonyms, reports/data/synonyms.json: *git]
  senses:
    cmd: python -m stages.senses
    deps: [data/plans/senses.code, data/plans/senses.json, *dev, *test]
    outs: [data/senses, reports/data/senses.json: *git]

  # Families
  train_constant:
    foreach: ${families.constant}
    do: &train
      cmd: python -m stages.train ${item}
      deps: [&plan "data/plans/${item}/train.json", *rows, *dev]
      outs: [&model "data/models/${item}"]
  record_constant:
    foreach: ${families.constant}
    do: &record
      cmd: python -m stages.record ${item}
      deps: [*model]
      outs: ["reports/runs/${item}/run.json": *git]
  train_naive: {foreach: "${families.naive}", do: *train}
  record_naive: {foreach: "${families.naive}", do: *record}
  train_prompted: {foreach: "${families.prompted}", do: *train}
  record_prompted: {foreach: "${families.prompted}", do: *record}

  freeze_dynaord:
    foreach: ${families.dynaord}
    do: &freeze
      cmd: python -m stages.freeze ${item}
      deps: ["data/plans/${item}/freeze.json", *rows, *dev, *test]
      outs: ["data/states/${item}/train", "data/states/${item}/dev", "data/states/${item}/test", "data/starts/${item}/frozen.json"]
  train_dynaord:
    foreach: ${families.dynaord}
    do: &train_on_states {<<: *train, deps: [*plan, *rows, *dev, "data/states/${item}/train", "data/states/${item}/dev", "data/starts/${item}"]}
  record_dynaord:
    foreach: ${families.dynaord}
    do: &record_curves
      cmd: python -m stages.record ${item}
      deps: [*model]
      plots: ["reports/runs/${item}/run.json": {<<: *git, x: epoch, y: dev_combined}]
  freeze_rival: {foreach: "${families.rival}", do: *freeze}
  train_rival: {foreach: "${families.rival}", do: *train_on_states}
  record_rival: {foreach: "${families.rival}", do: *record_curves}
  freeze_flan: {foreach: "${families.flan}", do: *freeze}
  train_flan: {foreach: "${families.flan}", do: *train_on_states}
  record_flan: {foreach: "${families.flan}", do: *record_curves}
  prime:
    foreach: ${primed}
    do:
      cmd: python -m stages.prime ${item}
      deps: ["data/plans/${item}/prime.json", data/senses]
      outs: ["data/starts/${item}/primed/weights.safetensors", "data/starts/${item}/primed/model.json"]

  train_cce: {foreach: "${families.cce}", do: *train}
  record_cce: {foreach: "${families.cce}", do: *record_curves}
  analyse_cce:
    foreach: ${families.cce}
    do: &analyse
      cmd: python -m stages.analyse ${item}
      deps: ["data/plans/${item}/analyse.json", *model, *dev]
      outs: ["reports/runs/${item}/analysis.json": *git]
  pretrain_dxa:
    foreach: ${families.dxa}
    do:
      cmd: python -m stages.pretrain ${item}
      deps: ["data/plans/${item}/pretrain.json", data/pairs]
      outs: [&pretrained "data/pretrained/${item}"]
  record_pretraining:
    foreach: ${families.dxa}
    do:
      cmd: python -m stages.record ${item} pretraining
      deps: [*pretrained]
      plots: ["reports/runs/${item}/pretraining.json": {<<: *git, x: epoch, y: dev_loss}]
  train_dxa: {foreach: "${families.dxa}", do: {<<: *train, deps: [*plan, *rows, *dev, *pretrained]}}
  record_dxa: {foreach: "${families.dxa}", do: *record_curves}
  analyse_dxa: {foreach: "${families.dxa}", do: *analyse}
  train_ser: {foreach: "${families.ser}", do: {<<: *train, deps: [*plan, *rows, *dev, data/synonyms]}}
  record_ser: {foreach: "${families.ser}", do: *record_curves}
  analyse_ser: {foreach: "${families.ser}", do: *analyse}

  # Trained rows
  reseed:
    foreach: ${systems}
    do: {cmd: "python -m stages.reseed ${key}", deps: ["data/plans/${key}/reseed.json", "data/models/${key}"], outs: ["data/seeds/${key}"]}
  predict_dev:
    foreach: ${systems}
    do:
      cmd: python -m stages.predict ${key} dev
      deps: ["data/plans/${key}/predict.json", "data/models/${key}", "data/seeds/${key}", *dev]
      outs: ["data/predictions/${key}/dev.jsonl", "data/predictions/${key}/dev.seeds.json"]
  score_dev:
    foreach: ${systems}
    do:
      cmd: python -m stages.score ${key} dev
      deps: [data/plans/score.code, "data/predictions/${key}/dev.jsonl", "data/predictions/${key}/dev.seeds.json", &run "reports/runs/${key}/run.json", *dev]
      outs: [&dev_out {"reports/predictions/${key}/dev.jsonl": *git}, "reports/runs/${key}/dev.seeds.json": *git]
      metrics: &dev_scores ["reports/runs/${key}/dev.json": *git]
  predict_test:
    foreach: ${systems}
    do:
      cmd: python -m stages.predict ${key} test
      deps: ["data/plans/${key}/predict.json", "data/models/${key}", "data/seeds/${key}", *test]
      outs: ["data/predictions/${key}/test.jsonl", "data/predictions/${key}/test.seeds.json"]
  score_test:
    foreach: ${systems}
    do:
      cmd: python -m stages.score ${key} test
      deps: [data/plans/score.code, "data/predictions/${key}/test.jsonl", "data/predictions/${key}/test.seeds.json", &scored "reports/runs/${key}/dev.json", *test]
      outs: [&test_out {"reports/predictions/${key}/test.jsonl": *git}, &metrics {"reports/metrics/${key}.json": *git}, "reports/runs/${key}/test.seeds.json": *git]

  # Rows from elsewhere, and rows made of other rows
  import_dev:
    foreach: ${imported}
    do: {cmd: "python -m stages.admit ${key} dev", deps: [data/plans/admit.code, "data/imported/${key}", *dev], outs: &dev_row [*dev_out, "reports/runs/${key}/run.json": *git], metrics: *dev_scores}
  import_test:
    foreach: ${imported}
    do: {cmd: "python -m stages.admit ${key} test", deps: [data/plans/admit.code, "data/imported/${key}", *scored, *test], outs: [*test_out, *metrics]}
  gather_dev:
    foreach: ${members}
    do:
      cmd: python -m stages.gather ${item.of} ${item.row} dev
      deps: ["reports/predictions/${item.row}/dev.jsonl", "reports/runs/${item.row}/run.json"]
      outs: ["data/members/${item.of}/dev/${item.row}.jsonl", "data/members/${item.of}/dev/${item.row}.json"]
  gather_test:
    foreach: ${members}
    do:
      cmd: python -m stages.gather ${item.of} ${item.row} test
      deps: ["reports/predictions/${item.row}/test.jsonl"]
      outs: ["data/members/${item.of}/test/${item.row}.jsonl"]
  combine_dev:
    foreach: ${combined}
    do: {cmd: "python -m stages.combine ${key} dev", deps: [data/plans/combine.code, "data/plans/${key}/combine.json", "data/members/${key}/dev", *dev], outs: *dev_row, metrics: *dev_scores}
  combine_test:
    foreach: ${combined}
    do: {cmd: "python -m stages.combine ${key} test", deps: [data/plans/combine.code, "data/members/${key}/test", *run, *scored, *test], outs: [*test_out, *metrics]}
  calibrate_dev:
    foreach: ${calibrated}
    do:
      cmd: python -m stages.calibrate ${item} dev
      deps: [data/plans/calibrate.code, "reports/predictions/${item}/dev.jsonl", "reports/runs/${item}/run.json", *dev]
      outs: ["reports/predictions/${item}_calibrated/dev.jsonl": *git, "reports/runs/${item}_calibrated/run.json": *git]
      metrics: ["reports/runs/${item}_calibrated/dev.json": *git]
  calibrate_test:
    foreach: ${calibrated}
    do:
      cmd: python -m stages.calibrate ${item} test
      deps: [data/plans/calibrate.code, "reports/predictions/${item}/test.jsonl", "reports/runs/${item}_calibrated/run.json", "reports/runs/${item}_calibrated/dev.json", *test]
      outs: ["reports/predictions/${item}_calibrated/test.jsonl": *git, "reports/metrics/${item}_calibrated.json": *git]

  report:
    cmd: python -m stages.report
    deps: [data/plans/report.code, stages/html/templates, reports/data, reports/predictions, reports/runs, reports/sweeps, data/prepared/sources.json, *rows, *dev, *test]
    outs: [reports/explorer.html, reports/index.html: *git, reports/summary.md: *git]
