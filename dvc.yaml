# The pipeline. `check` writes data/plans: the settings, libraries and code behind each stage.
# Stages depend on those, so an edit reruns only what it can change.
#
# An output that is `*git` is committed, and DVC never deletes it. Only cheap stages have one.
# A step that families share is written out once, under `&name`, and used again as `*name`.
vars: [{imported: {}, combined: {}, members: {}}]
stages:
  check:
    cmd: python -m stages.check
    always_changed: true
    outs: [data/plans]

  # Data. Test is read only to refuse a bad or copied file: nothing for training is made from it.
  fetch:
    cmd: python -m stages.fetch
    deps: [data/plans/fetch.code]
    params: [data.sha256]
    outs: [data/raw/train.json, data/raw/dev.json, data/raw/test.json]
  validate:
    cmd: python -m stages.validate
    deps: [data/plans/validate.code, data/raw/train.json, data/raw/dev.json, data/raw/test.json]
    outs: [reports/data/validation.json: &git {cache: false, persist: true}]
  extra:
    foreach: ${data.extra_train}
    do:
      cmd: python -m stages.extra
      deps: [data/plans/extra.code, data/raw/dev.json, data/raw/test.json, reports/data/validation.json, "${item}"]
      outs: ["data/extra/${item}.parquet"]
  prepare:
    cmd: python -m stages.prepare
    deps: [data/plans/prepare.code, data/raw/train.json, data/raw/dev.json, data/raw/test.json, data/extra, reports/data/validation.json]
    params: [data.extra_train]
    outs: [&rows data/prepared/train.parquet, &dev data/prepared/dev.parquet, data/prepared/test.parquet, data/prepared/sources.json]
  pair:
    cmd: python -m stages.pair
    deps: [data/plans/pair.code, data/prepared/train.parquet, data/prepared/dev.parquet, data/prepared/test.parquet]
    outs: [data/pairs, reports/data/pairs.json: *git]
  synonyms:
    cmd: python -m stages.synonyms
    deps: [data/plans/synonyms.code, data/plans/wordnet.json, data/prepared/train.parquet, data/prepared/dev.parquet]
    params: [families.ser]
    outs: [data/synonyms, reports/data/synonyms.json: *git]
  senses:
    cmd: python -m stages.senses
    deps: [data/plans/senses.code, data/plans/senses.json, data/prepared/dev.parquet, data/prepared/test.parquet]
    outs: [data/senses, reports/data/senses.json: *git]

  # Families that train from the rows alone
  train_constant:
    foreach: ${families.constant}
    do: &train
      cmd: python -m stages.train ${item}
      deps: [&plan "data/plans/${item}/train.json", data/prepared/train.parquet, data/prepared/dev.parquet]
      outs: ["data/models/${item}"]
  record_constant:
    foreach: ${families.constant}
    do: &record
      cmd: python -m stages.record ${item}
      deps: ["data/models/${item}"]
      outs: ["reports/runs/${item}/run.json": *git]
  train_naive: {foreach: "${families.naive}", do: *train}
  record_naive: {foreach: "${families.naive}", do: *record}
  train_prompted: {foreach: "${families.prompted}", do: *train}
  record_prompted: {foreach: "${families.prompted}", do: *record}

  # Families that train adapters above frozen layers
  freeze_dynaord:
    foreach: ${families.dynaord}
    do: &freeze
      cmd: python -m stages.freeze ${item}
      deps: ["data/plans/${item}/freeze.json", data/prepared/train.parquet, data/prepared/dev.parquet]
      outs: ["data/states/${item}/train", "data/states/${item}/dev", "data/starts/${item}/frozen.json"]
  train_dynaord:
    foreach: ${families.dynaord}
    do: &train_on_states
      cmd: python -m stages.train ${item}
      deps: ["data/plans/${item}/train.json", data/prepared/train.parquet, data/prepared/dev.parquet, "data/states/${item}/train", "data/states/${item}/dev", "data/starts/${item}"]
      outs: ["data/models/${item}"]
  record_dynaord:
    foreach: ${families.dynaord}
    do: &record_curves
      cmd: python -m stages.record ${item}
      deps: ["data/models/${item}"]
      plots: ["reports/runs/${item}/run.json": {cache: false, persist: true, x: epoch, y: dev_combined}]
  freeze_rival: {foreach: "${families.rival}", do: *freeze}
  train_rival: {foreach: "${families.rival}", do: *train_on_states}
  record_rival: {foreach: "${families.rival}", do: *record_curves}
  freeze_flan: {foreach: "${families.flan}", do: *freeze}
  train_flan: {foreach: "${families.flan}", do: *train_on_states}
  record_flan: {foreach: "${families.flan}", do: *record_curves}
  freeze_causal: {foreach: "${families.causal}", do: *freeze}
  train_causal: {foreach: "${families.causal}", do: *train_on_states}
  record_causal: {foreach: "${families.causal}", do: *record_curves}
  prime:
    foreach: ${primed}
    do:
      cmd: python -m stages.prime ${item}
      deps: ["data/plans/${item}/prime.json", data/senses]
      outs: ["data/starts/${item}/primed/weights.safetensors", "data/starts/${item}/primed/model.json"]

  # ZYC's families
  train_cce: {foreach: "${families.cce}", do: *train}
  record_cce: {foreach: "${families.cce}", do: *record_curves}
  analyse_cce:
    foreach: ${families.cce}
    do: &analyse
      cmd: python -m stages.analyse ${item}
      deps: ["data/plans/${item}/analyse.json", "data/models/${item}", data/prepared/dev.parquet]
      outs: ["reports/runs/${item}/analysis.json": *git]
  pretrain_dxa:
    foreach: ${families.dxa}
    do:
      cmd: python -m stages.pretrain ${item}
      deps: ["data/plans/${item}/pretrain.json", data/pairs]
      outs: ["data/pretrained/${item}"]
  record_pretraining:
    foreach: ${families.dxa}
    do:
      cmd: python -m stages.record ${item} pretraining
      deps: ["data/pretrained/${item}"]
      plots: ["reports/runs/${item}/pretraining.json": {cache: false, persist: true, x: epoch, y: dev_loss}]
  train_dxa:
    foreach: ${families.dxa}
    do:
      cmd: python -m stages.train ${item}
      deps: ["data/plans/${item}/train.json", data/prepared/train.parquet, data/prepared/dev.parquet, "data/pretrained/${item}"]
      outs: ["data/models/${item}"]
  record_dxa: {foreach: "${families.dxa}", do: *record_curves}
  analyse_dxa: {foreach: "${families.dxa}", do: *analyse}
  train_ser:
    foreach: ${families.ser}
    do:
      cmd: python -m stages.train ${item}
      deps: ["data/plans/${item}/train.json", data/prepared/train.parquet, data/prepared/dev.parquet, data/synonyms]
      outs: ["data/models/${item}"]
  record_ser: {foreach: "${families.ser}", do: *record_curves}
  analyse_ser: {foreach: "${families.ser}", do: *analyse}

  # Every trained row
  reseed:
    foreach: ${systems}
    do:
      cmd: python -m stages.reseed ${key}
      deps: ["data/plans/${key}/reseed.json", "data/models/${key}"]
      outs: ["data/seeds/${key}"]
  predict_dev:
    foreach: ${systems}
    do:
      cmd: python -m stages.predict ${key} dev
      deps: ["data/plans/${key}/predict.json", "data/models/${key}", "data/seeds/${key}", data/prepared/dev.parquet]
      outs: ["data/predictions/${key}/dev.jsonl", "data/predictions/${key}/dev.seeds.json"]
  score_dev:
    foreach: ${systems}
    do:
      cmd: python -m stages.score ${key} dev
      deps: [data/plans/score.code, "data/predictions/${key}/dev.jsonl", "data/predictions/${key}/dev.seeds.json", "reports/runs/${key}/run.json", data/prepared/dev.parquet]
      outs: ["reports/predictions/${key}/dev.jsonl": *git, "reports/runs/${key}/dev.seeds.json": *git]
      metrics: ["reports/runs/${key}/dev.json": *git]
  predict_test:
    foreach: ${systems}
    do:
      cmd: python -m stages.predict ${key} test
      deps: ["data/plans/${key}/predict.json", "data/models/${key}", "data/seeds/${key}", data/prepared/test.parquet]
      outs: ["data/predictions/${key}/test.jsonl", "data/predictions/${key}/test.seeds.json"]
  score_test:
    foreach: ${systems}
    do:
      cmd: python -m stages.score ${key} test
      deps: [data/plans/score.code, "data/predictions/${key}/test.jsonl", "data/predictions/${key}/test.seeds.json", "reports/runs/${key}/dev.json", data/prepared/test.parquet]
      outs: ["reports/predictions/${key}/test.jsonl": *git, "reports/metrics/${key}.json": *git, "reports/runs/${key}/test.seeds.json": *git]

  # Rows from elsewhere, and rows made of other rows
  import_dev:
    foreach: ${imported}
    do:
      cmd: python -m stages.import_predictions ${key} dev
      deps: [data/plans/import_predictions.code, "data/imported/${key}", data/prepared/dev.parquet]
      outs: ["reports/predictions/${key}/dev.jsonl": *git, "reports/runs/${key}/run.json": *git]
      metrics: ["reports/runs/${key}/dev.json": *git]
  import_test:
    foreach: ${imported}
    do:
      cmd: python -m stages.import_predictions ${key} test
      deps: [data/plans/import_predictions.code, "data/imported/${key}", "reports/runs/${key}/dev.json", data/prepared/test.parquet]
      outs: ["reports/predictions/${key}/test.jsonl": *git, "reports/metrics/${key}.json": *git]
  gather_dev:
    foreach: ${members}
    do:
      cmd: python -m stages.gather ${item.of} ${item.row} dev
      deps: [data/plans/gather.code, "reports/predictions/${item.row}/dev.jsonl", "reports/runs/${item.row}/run.json"]
      outs: ["data/members/${item.of}/dev/${item.row}.jsonl", "data/members/${item.of}/dev/${item.row}.json"]
  gather_test:
    foreach: ${members}
    do:
      cmd: python -m stages.gather ${item.of} ${item.row} test
      deps: [data/plans/gather.code, "reports/predictions/${item.row}/test.jsonl"]
      outs: ["data/members/${item.of}/test/${item.row}.jsonl"]
  combine_dev:
    foreach: ${combined}
    do:
      cmd: python -m stages.combine ${key} dev
      deps: [data/plans/combine.code, "data/plans/${key}/combine.json", "data/members/${key}/dev", data/prepared/dev.parquet]
      outs: ["reports/predictions/${key}/dev.jsonl": *git, "reports/runs/${key}/run.json": *git]
      metrics: ["reports/runs/${key}/dev.json": *git]
  combine_test:
    foreach: ${combined}
    do:
      cmd: python -m stages.combine ${key} test
      deps: [data/plans/combine.code, "data/members/${key}/test", "reports/runs/${key}/run.json", "reports/runs/${key}/dev.json", data/prepared/test.parquet]
      outs: ["reports/predictions/${key}/test.jsonl": *git, "reports/metrics/${key}.json": *git]
  calibrate_dev:
    foreach: ${calibrated}
    do:
      cmd: python -m stages.calibrate ${item} dev
      deps: [data/plans/calibrate.code, "reports/predictions/${item}/dev.jsonl", "reports/runs/${item}/run.json", data/prepared/dev.parquet]
      outs: ["reports/predictions/${item}_calibrated/dev.jsonl": *git, "reports/runs/${item}_calibrated/run.json": *git]
      metrics: ["reports/runs/${item}_calibrated/dev.json": *git]
  calibrate_test:
    foreach: ${calibrated}
    do:
      cmd: python -m stages.calibrate ${item} test
      deps: [data/plans/calibrate.code, "reports/predictions/${item}/test.jsonl", "reports/runs/${item}_calibrated/run.json", "reports/runs/${item}_calibrated/dev.json", data/prepared/test.parquet]
      outs: ["reports/predictions/${item}_calibrated/test.jsonl": *git, "reports/metrics/${item}_calibrated.json": *git]

  report:
    cmd: python -m stages.report
    deps: [data/plans/report.code, stages/report/templates, reports/data, reports/predictions, reports/runs, reports/sweeps, data/prepared/sources.json, data/prepared/train.parquet, data/prepared/dev.parquet, data/prepared/test.parquet]
    outs: [reports/explorer.html, reports/index.html: *git, reports/summary.md: *git]
