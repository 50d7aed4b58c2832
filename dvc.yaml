# The pipeline. A stage's deps list every project file that it imports, and no more, so that an
# edit retrains only what it can change; tests/test_dvc_graph.py checks the lists.
# Costly stages commit files only as plots, since other uncached outputs turn off DVC's run cache.

stages:
  check:
    cmd: python -m stages.check
    deps: [stages/check.py, stages/core, stages/inputs/sections.py, stages/nn, stages/systems]
    params: [params.yaml: null]

  fetch:
    cmd: python -m stages.fetch
    deps: [stages/core, stages/fetch.py, stages/inputs/limits.py, stages/inputs/sections.py]
    params: [data.sha256]
    outs: [data/raw]

  validate:
    cmd: python -m stages.validate
    deps:
      [stages/core, stages/inputs/corpus.py, stages/inputs/expectations.py,
       stages/inputs/limits.py, stages/inputs/records.py, stages/inputs/validation.py,
       stages/inputs/values.py, stages/validate.py, data/raw]
    outs:
      - reports/data/validation.json: {cache: false}

  extra:
    foreach: ${data.extra_train}
    do:
      cmd: python -m stages.extra "${item}"
      deps:
        [stages/core, stages/extra.py, stages/inputs/corpus.py, stages/inputs/expectations.py,
         stages/inputs/limits.py, stages/inputs/records.py, stages/inputs/sections.py,
         stages/inputs/table.py, stages/inputs/validation.py, stages/inputs/values.py, data/raw,
         reports/data/validation.json, "${item}"]
      outs: ["data/extra/${item}.parquet"]

  prepare:
    cmd: python -m stages.prepare
    deps:
      [stages/core, stages/inputs/corpus.py, stages/inputs/limits.py, stages/inputs/records.py,
       stages/inputs/sections.py, stages/inputs/table.py, stages/inputs/values.py,
       stages/prepare.py, data/raw, data/extra, reports/data/validation.json]
    params: [data.extra_train]
    outs: [data/prepared/train.parquet, data/prepared/dev.parquet, data/prepared/test.parquet]

  train_constant:
    foreach: ${families.constant}
    do:
      cmd: python -m stages.train ${item}
      deps:
        [stages/core, stages/systems/base.py, stages/systems/constant.py, stages/systems/store.py,
         stages/train.py, data/prepared/train.parquet, data/prepared/dev.parquet]
      params: [profile, "systems.${item}"]
      outs: ["data/models/${item}"]

  record_constant:
    foreach: ${families.constant}
    do: &record
      cmd: python -m stages.record ${item}
      deps:
        [stages/core, stages/record.py, stages/systems/base.py, stages/systems/store.py,
         "data/models/${item}"]
      outs:
        - reports/runs/${item}/run.json: {cache: false}

  freeze_dynaord:
    foreach: ${families.dynaord}
    do:
      cmd: python -m stages.freeze ${item}
      deps:
        [stages/core, stages/freeze.py, stages/nn/batching.py, stages/nn/checkpoints.py,
         stages/nn/frozen.py, stages/nn/loop.py, stages/nn/lora.py, stages/nn/ordinal.py,
         stages/nn/packed.py, stages/nn/resume.py, stages/nn/runtime.py, stages/nn/states.py,
         stages/nn/tokens.py, stages/systems/adapted.py, stages/systems/base.py,
         stages/systems/dynaord.py, stages/systems/neural.py, stages/systems/store.py,
         data/prepared/train.parquet, data/prepared/dev.parquet, data/prepared/test.parquet]
      params: [device, precision, "systems.${item}.encoder", "profiles.${profile}.dynaord.encoder"]
      outs: ["data/states/${item}/train", "data/states/${item}/dev", "data/states/${item}/test"]

  train_dynaord:
    foreach: ${families.dynaord}
    do:
      cmd: python -m stages.train ${item}
      deps:
        [stages/core, stages/nn/batching.py, stages/nn/checkpoints.py, stages/nn/frozen.py,
         stages/nn/loop.py, stages/nn/lora.py, stages/nn/ordinal.py, stages/nn/packed.py,
         stages/nn/resume.py, stages/nn/runtime.py, stages/nn/states.py, stages/nn/tokens.py,
         stages/systems/adapted.py, stages/systems/base.py, stages/systems/dynaord.py,
         stages/systems/neural.py, stages/systems/store.py, stages/train.py,
         data/prepared/train.parquet, data/prepared/dev.parquet, "data/states/${item}/train",
         "data/states/${item}/dev"]
      params:
        [seed, device, precision, profile, loss, lora, "systems.${item}",
         "profiles.${profile}.dynaord"]
      outs: ["data/models/${item}"]
      plots:
        - reports/runs/${item}/run.json: {cache: false, x: epoch, y: dev_combined}

  train_naive:
    foreach: ${families.naive}
    do:
      cmd: python -m stages.train ${item}
      deps:
        [stages/core, stages/nn/batching.py, stages/nn/checkpoints.py, stages/nn/crossing.py,
         stages/nn/distribution.py, stages/nn/loop.py, stages/nn/resume.py, stages/nn/runtime.py,
         stages/nn/tokens.py, stages/systems/base.py, stages/systems/naive.py,
         stages/systems/neural.py, stages/systems/store.py, stages/train.py,
         data/prepared/train.parquet, data/prepared/dev.parquet]
      params: [seed, device, precision, profile, "systems.${item}"]
      outs: ["data/models/${item}"]

  record_naive:
    foreach: ${families.naive}
    do: *record

  train_cce:
    foreach: ${families.cce}
    do:
      cmd: python -m stages.train ${item}
      deps:
        [stages/core, stages/nn/batching.py, stages/nn/checkpoints.py, stages/nn/distribution.py,
         stages/nn/loop.py, stages/nn/resume.py, stages/nn/runtime.py, stages/nn/tokens.py,
         stages/systems/base.py, stages/systems/cce.py, stages/systems/neural.py,
         stages/systems/store.py, stages/systems/zyc.py, stages/train.py,
         data/prepared/train.parquet, data/prepared/dev.parquet]
      params: [seed, device, precision, profile, zyc, "systems.${item}", "profiles.${profile}.cce"]
      outs: ["data/models/${item}"]
      plots:
        - reports/runs/${item}/run.json: {cache: false, x: epoch, y: dev_combined}

  pair:
    cmd: python -m stages.pair
    deps:
      [stages/core, stages/inputs/corpus.py, stages/inputs/expectations.py,
       stages/inputs/limits.py, stages/inputs/records.py, stages/inputs/table.py,
       stages/inputs/values.py, stages/pair.py, data/prepared/train.parquet,
       data/prepared/dev.parquet, data/prepared/test.parquet]
    outs:
      - data/pairs
      - reports/data/pairs.json: {cache: false}

  pretrain_dxa:
    foreach: ${families.dxa}
    do:
      cmd: python -m stages.pretrain ${item}
      deps:
        [stages/core, stages/nn/batching.py, stages/nn/checkpoints.py, stages/nn/crossing.py,
         stages/nn/distribution.py, stages/nn/loop.py, stages/nn/resume.py, stages/nn/runtime.py,
         stages/nn/thawing.py, stages/nn/tokens.py, stages/pretrain.py,
         stages/systems/attending.py, stages/systems/base.py, stages/systems/dxa.py,
         stages/systems/neural.py, stages/systems/store.py, stages/systems/zyc.py, data/pairs]
      params:
        [seed, device, precision, zyc, "systems.${item}", "profiles.${profile}.dxa.encoder",
         "profiles.${profile}.dxa.encoder_dropout",
         "profiles.${profile}.dxa.encoder_learning_rate", "profiles.${profile}.dxa.pretraining"]
      outs: ["data/pretrained/${item}"]
      plots:
        - reports/runs/${item}/pretraining.json: {cache: false, x: epoch, y: dev_loss}

  train_dxa:
    foreach: ${families.dxa}
    do:
      cmd: python -m stages.train ${item}
      deps:
        [stages/core, stages/nn/batching.py, stages/nn/checkpoints.py, stages/nn/crossing.py,
         stages/nn/distribution.py, stages/nn/loop.py, stages/nn/resume.py, stages/nn/runtime.py,
         stages/nn/thawing.py, stages/nn/tokens.py, stages/systems/attending.py,
         stages/systems/base.py, stages/systems/dxa.py, stages/systems/neural.py,
         stages/systems/store.py, stages/systems/zyc.py, stages/train.py,
         data/prepared/train.parquet, data/prepared/dev.parquet, "data/pretrained/${item}"]
      params: [seed, device, precision, profile, zyc, "systems.${item}", "profiles.${profile}.dxa"]
      outs: ["data/models/${item}"]
      plots:
        - reports/runs/${item}/run.json: {cache: false, x: epoch, y: dev_combined}

  synonyms:
    cmd: python -m stages.synonyms
    deps:
      [stages/core, stages/inputs/wordnet.py, stages/synonyms.py, data/prepared/train.parquet,
       data/prepared/dev.parquet, data/prepared/test.parquet]
    params: [families.ser]
    outs:
      - data/synonyms
      - reports/data/synonyms.json: {cache: false}

  train_ser:
    foreach: ${families.ser}
    do:
      cmd: python -m stages.train ${item}
      deps:
        [stages/core, stages/inputs/wordnet.py, stages/nn/batching.py, stages/nn/checkpoints.py,
         stages/nn/crossing.py, stages/nn/distribution.py, stages/nn/loop.py, stages/nn/resume.py,
         stages/nn/runtime.py, stages/nn/thawing.py, stages/nn/tokens.py,
         stages/systems/attending.py, stages/systems/base.py, stages/systems/neural.py,
         stages/systems/ser.py, stages/systems/store.py, stages/systems/zyc.py, stages/train.py,
         data/prepared/train.parquet, data/prepared/dev.parquet, data/synonyms]
      params: [seed, device, precision, profile, zyc, "systems.${item}", "profiles.${profile}.ser"]
      outs: ["data/models/${item}"]
      plots:
        - reports/runs/${item}/run.json: {cache: false, x: epoch, y: dev_combined}

  freeze_rival:
    foreach: ${families.rival}
    do:
      cmd: python -m stages.freeze ${item}
      deps:
        [stages/core, stages/freeze.py, stages/nn/batching.py, stages/nn/checkpoints.py,
         stages/nn/frozen.py, stages/nn/loop.py, stages/nn/lora.py, stages/nn/ordinal.py,
         stages/nn/packed.py, stages/nn/resume.py, stages/nn/runtime.py, stages/nn/states.py,
         stages/nn/tokens.py, stages/systems/adapted.py, stages/systems/base.py,
         stages/systems/neural.py, stages/systems/rival.py, stages/systems/store.py,
         data/prepared/train.parquet, data/prepared/dev.parquet, data/prepared/test.parquet]
      params: [device, precision, "systems.${item}.encoder", "profiles.${profile}.rival.encoder"]
      outs: ["data/states/${item}/train", "data/states/${item}/dev", "data/states/${item}/test"]

  train_rival:
    foreach: ${families.rival}
    do:
      cmd: python -m stages.train ${item}
      deps:
        [stages/core, stages/nn/batching.py, stages/nn/checkpoints.py, stages/nn/frozen.py,
         stages/nn/loop.py, stages/nn/lora.py, stages/nn/ordinal.py, stages/nn/packed.py,
         stages/nn/resume.py, stages/nn/runtime.py, stages/nn/states.py, stages/nn/tokens.py,
         stages/systems/adapted.py, stages/systems/base.py, stages/systems/neural.py,
         stages/systems/rival.py, stages/systems/store.py, stages/train.py,
         data/prepared/train.parquet, data/prepared/dev.parquet, "data/states/${item}/train",
         "data/states/${item}/dev"]
      params: [seed, device, precision, profile, "systems.${item}", "profiles.${profile}.rival"]
      outs: ["data/models/${item}"]
      plots:
        - reports/runs/${item}/run.json: {cache: false, x: epoch, y: dev_combined}

  # A model holds a hash of its system's code, so depending on the model covers that code.
  predict_dev:
    foreach: ${systems}
    do:
      cmd: python -m stages.predict ${key} dev
      deps:
        [stages/core, stages/predict.py, stages/systems/base.py, stages/systems/store.py,
         "data/models/${key}", data/prepared/dev.parquet]
      outs: ["data/predictions/${key}/dev.jsonl"]

  score_dev:
    foreach: ${systems}
    do:
      cmd: python -m stages.score ${key} dev
      deps:
        [stages/core, stages/score.py, "data/predictions/${key}/dev.jsonl",
         data/prepared/dev.parquet]
      outs:
        - reports/predictions/${key}/dev.jsonl: {cache: false}
      metrics:
        - reports/runs/${key}/dev.json: {cache: false}

  predict_test:
    foreach: ${systems}
    do:
      cmd: python -m stages.predict ${key} test
      deps:
        [stages/core, stages/predict.py, stages/systems/base.py, stages/systems/store.py,
         "data/models/${key}", data/prepared/test.parquet]
      outs: ["data/predictions/${key}/test.jsonl"]

  score_test:
    foreach: ${systems}
    do:
      cmd: python -m stages.score ${key} test
      deps:
        [stages/core, stages/score.py, "data/predictions/${key}/dev.jsonl",
         "data/predictions/${key}/test.jsonl", data/prepared/dev.parquet,
         data/prepared/test.parquet]
      outs:
        - reports/predictions/${key}/test.jsonl: {cache: false}
        - reports/metrics/${key}.json: {cache: false}

  analyse_cce:
    foreach: ${families.cce}
    do: &analyse
      cmd: python -m stages.analyse ${item}
      deps:
        [stages/analyse.py, stages/core, stages/systems/store.py, "data/models/${item}",
         data/prepared/dev.parquet]
      outs:
        - reports/runs/${item}/analysis.json: {cache: false}

  analyse_dxa:
    foreach: ${families.dxa}
    do: *analyse

  analyse_ser:
    foreach: ${families.ser}
    do: *analyse

  calibrate_dev:
    foreach: ${calibrated}
    do:
      cmd: python -m stages.calibrate ${item} dev
      deps:
        [stages/calibrate.py, stages/core, stages/results/calibration.py,
         stages/results/intervals.py, stages/results/snapshot.py, stages/results/splits.py,
         "reports/predictions/${item}/dev.jsonl", "reports/runs/${item}/run.json",
         data/prepared/dev.parquet]
      outs:
        - reports/predictions/${item}_calibrated/dev.jsonl: {cache: false}
        - reports/runs/${item}_calibrated/run.json: {cache: false}
      metrics:
        - reports/runs/${item}_calibrated/dev.json: {cache: false}

  calibrate_test:
    foreach: ${calibrated}
    do:
      cmd: python -m stages.calibrate ${item} test
      deps:
        [stages/calibrate.py, stages/core, stages/results/calibration.py,
         stages/results/intervals.py, stages/results/snapshot.py, stages/results/splits.py,
         "reports/predictions/${item}/test.jsonl", "reports/runs/${item}_calibrated/run.json",
         "reports/runs/${item}_calibrated/dev.json", data/prepared/test.parquet]
      outs:
        - reports/predictions/${item}_calibrated/test.jsonl: {cache: false}
        - reports/metrics/${item}_calibrated.json: {cache: false}

  report:
    cmd: python -m stages.report
    deps:
      [stages/report.py, stages/core, stages/html, stages/results, reports/data,
       reports/predictions, reports/runs, reports/sweeps, data/prepared/dev.parquet,
       data/prepared/test.parquet]
    params: [families, calibrated, sweep.reference]
    outs:
      - reports/explorer.html
      - reports/index.html: {cache: false}
      - reports/summary.md: {cache: false}
