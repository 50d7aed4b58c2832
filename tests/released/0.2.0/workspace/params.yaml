profile: demo
seed: 42
device: cpu
precision: fp32
data:
  source: data/sample
  sha256:
    train: 719504ab0f6057366bc5bac109e17c8a86dc4f0b76abe36693ed270fb3f6045f
    dev: dd9a112a84c9de8f7b905b3969f418e44300a220bd60e2b530ed057a2d30fa8c
    test: 488b23d9095c5300630bd23543d1a644b3d4c0ee7fa62e584d06e15e463ec6f8
  extra_train: []
  senses: data/sample/senses
loss:
  alpha_0: 1.0
  alpha_T: 0.7
  beta_0: 0.1
  beta_T: 0.4
  regression: mse
lora:
  targets:
  - query
  - key
  - value
  - attention_output
  rank: 32
  alpha: 128
  dropout: 0.05
zyc:
  betas:
  - 0.7
  - 0.99
  weight_decay: 0.01
  encoder_weight_decay: 0.1
  hidden_size: 16
  classifier_dropout: 0.3
  attention_dropout: 0.4
families:
  constant:
  - constant
  dynaord:
  - dynaord
  naive:
  - naive
  cce:
  - cce_minilm
  dxa:
  - dxa_distilbert
  ser:
  - ser_distilbert
  rival:
  - rival
  flan:
  - flan
  prompted:
  - judge
primed:
- flan
imported: {}
combined:
  best:
    weights: equal
    note: the ensemble that we recommend
members:
  best+flan:
    of: best
    row: flan
  best+rival:
    of: best
    row: rival
calibrated:
- dynaord
- best
systems:
  constant:
    family: constant
  dynaord:
    family: dynaord
    encoder:
      checkpoint: tiny
      layers: 2
      frozen_layers: 1
      max_length: 512
    head_dropout: 0.4
    weight_decay: 0.15
    training:
      patience: 3
      warmup: 0.05
      scheduler: cosine
      clip_norm: 1.0
  naive:
    family: naive
    encoder:
      checkpoint: 
        sentence-transformers/all-MiniLM-L6-v2@1110a243fdf4706b3f48f1d95db1a4f5529b4d41
      max_length: 512
  cce_minilm:
    family: cce
    encoder:
      checkpoint: 
        sentence-transformers/all-MiniLM-L6-v2@1110a243fdf4706b3f48f1d95db1a4f5529b4d41
  dxa_distilbert:
    family: dxa
    encoder:
      checkpoint: tiny
    pretraining:
      max_steps:
        paper:
        cpu:
        demo: 8
  ser_distilbert:
    family: ser
    encoder:
      checkpoint: tiny
  rival:
    family: rival
    encoder:
      checkpoint: tiny
      layers: 2
      frozen_layers: 1
      max_length: 512
    use_rivals: true
    adapters:
      rank: 16
      alpha: 64
      dropout: 0.0
      targets:
      - query
      - key
      - value
      - attention_output
      - feed_forward
    head_dropout: 0.1
    weight_decay: 0.01
    training:
      batch_size: 8
      warmup: 0.06
      scheduler: cosine
      clip_norm: 1.0
    seeds:
    - 42
    - 43
  flan:
    family: flan
    encoder:
      checkpoint: tiny-t5
      layers: 2
      frozen_layers: 1
      max_length: 512
    use_rivals: true
    adapters:
      rank: 16
      alpha: 64
      dropout: 0.0
      targets:
      - query
      - key
      - value
      - attention_output
      - feed_forward
    head_dropout: 0.1
    weight_decay: 0.01
    first_phase:
      contests:
        paper: 20000
        cpu: 4000
        demo: 16
      training:
        epochs: 1
        batch_size: 8
        learning_rate: 0.0003
        warmup: 0.06
        scheduler: cosine
        clip_norm: 1.0
    training:
      batch_size: 8
      warmup: 0.06
      scheduler: cosine
      clip_norm: 1.0
  judge:
    family: prompted
    encoder:
      checkpoint:
        paper: google/flan-t5-xl
        cpu: google/flan-t5-large@0613663d0d48ea86ba8cb3d7a44f0f65dc596a2a
        demo: google/flan-t5-small@0fc9ddf78a1e988dac52e2dac162b0ede4fd74ab
      max_length: 512
    prompts:
    - prompts/yes_no.txt
    contrast: 1.0
long:
  slow:
    extends: ser_distilbert
    seed: 7
profiles:
  paper:
    dynaord:
      encoder:
        checkpoint: microsoft/deberta-v3-large
        layers: 24
        frozen_layers: 0
      encoder_dropout: 0.1
      schedule_by: epoch
      training:
        epochs: 10
        batch_size: 2
        accumulation: 8
        learning_rate: 8e-05
    cce:
      encoder:
        max_length: 256
      encoder_dropout: 0.1
      encoder_learning_rate: 1e-05
      training:
        epochs: 100
        patience: 10
        batch_size: 16
        learning_rate: 3e-05
    dxa:
      encoder:
        max_length: 512
      encoder_dropout: 0.1
      encoder_learning_rate: 1e-05
      thaw_every: 143
      pretraining:
        epochs: 100
        patience: 10
        batch_size: 16
        learning_rate: 3e-05
      training:
        epochs: 100
        patience: 10
        batch_size: 16
        learning_rate: 3e-05
    ser:
      encoder:
        max_length: 512
      encoder_dropout: 0.1
      encoder_learning_rate: 1e-05
      thaw_every: 143
      training:
        epochs: 100
        patience: 10
        batch_size: 16
        learning_rate: 3e-05
    rival:
      encoder:
        checkpoint: 
          MoritzLaurer/deberta-v3-large-zeroshot-v2.0@cf44676c28ba7312e5c5f8f8d2c22b3e0c9cdae2
        layers: 24
        frozen_layers: 0
      encoder_dropout: 0.1
      training:
        epochs: 6
        learning_rate: 0.0001
    flan:
      encoder:
        checkpoint: google/flan-t5-xl
        layers: 24
        frozen_layers: 0
      encoder_dropout: 0.1
      training:
        epochs: 4
        learning_rate: 0.0002
  cpu:
    dynaord:
      encoder:
        checkpoint: 
          MoritzLaurer/deberta-v3-large-zeroshot-v2.0@cf44676c28ba7312e5c5f8f8d2c22b3e0c9cdae2
        layers: 20
        frozen_layers: 12
      encoder_dropout: 0.0
      schedule_by: step
      training:
        epochs: 2
        batch_size: 8
        accumulation: 1
        learning_rate: 0.0002
    cce:
      encoder:
        max_length: 256
      encoder_dropout: 0.0
      encoder_learning_rate: 0.0
      training:
        epochs: 100
        patience: 20
        batch_size: 16
        learning_rate: 0.001
    dxa:
      encoder:
        max_length: 512
      encoder_dropout: 0.0
      encoder_learning_rate: 5e-05
      thaw_every: 4
      pretraining:
        epochs: 1
        max_steps: 32
        batch_size: 16
        learning_rate: 0.0003
      training:
        epochs: 1
        max_steps: 72
        batch_size: 16
        learning_rate: 0.0001
        warmup: 0.1
        scheduler: cosine
    ser:
      encoder:
        max_length: 512
      encoder_dropout: 0.0
      encoder_learning_rate: 5e-05
      thaw_every: 4
      training:
        epochs: 1
        max_steps: 72
        batch_size: 16
        learning_rate: 0.0002
        warmup: 0.1
        scheduler: cosine
    rival:
      encoder:
        checkpoint: 
          MoritzLaurer/deberta-v3-large-zeroshot-v2.0@cf44676c28ba7312e5c5f8f8d2c22b3e0c9cdae2
        layers: 20
        frozen_layers: 12
      seeds:
      - 42
      - 43
      - 44
      encoder_dropout: 0.0
      training:
        epochs: 2
        learning_rate: 0.0003
    flan:
      encoder:
        checkpoint: 
          google/flan-t5-large@0613663d0d48ea86ba8cb3d7a44f0f65dc596a2a
        layers: 24
        frozen_layers: 14
      encoder_dropout: 0.0
      training:
        epochs: 2
        learning_rate: 0.0003
  demo:
    dynaord:
      encoder:
        checkpoint: 
          cross-encoder/nli-deberta-v3-xsmall@a150876415327c80daeff35ca6f68f5ed8cf5c24
        layers: 12
        frozen_layers: 8
      encoder_dropout: 0.0
      schedule_by: step
      training:
        epochs: 4
        batch_size: 8
        accumulation: 1
        learning_rate: 0.0005
    cce:
      encoder:
        max_length: 256
      encoder_dropout: 0.0
      encoder_learning_rate: 0.0
      training:
        epochs: 20
        batch_size: 8
        learning_rate: 0.001
    dxa:
      encoder:
        max_length: 512
      encoder_dropout: 0.0
      encoder_learning_rate: 5e-05
      thaw_every: 2
      pretraining:
        epochs: 1
        max_steps: 8
        batch_size: 8
        learning_rate: 0.0003
      training:
        epochs: 2
        batch_size: 8
        learning_rate: 0.0001
    ser:
      encoder:
        max_length: 512
      encoder_dropout: 0.0
      encoder_learning_rate: 5e-05
      thaw_every: 2
      training:
        epochs: 2
        batch_size: 8
        learning_rate: 0.0001
    rival:
      encoder:
        checkpoint: 
          cross-encoder/nli-deberta-v3-xsmall@a150876415327c80daeff35ca6f68f5ed8cf5c24
        layers: 12
        frozen_layers: 8
      encoder_dropout: 0.0
      training:
        epochs: 4
        learning_rate: 0.0005
    flan:
      encoder:
        checkpoint: 
          google/flan-t5-small@0fc9ddf78a1e988dac52e2dac162b0ede4fd74ab
        layers: 8
        frozen_layers: 5
      encoder_dropout: 0.0
      training:
        epochs: 2
        learning_rate: 0.0003
nightly:
  cron: 0 2 * * *
  timezone: UTC
  base: main
  margin: 0.02
  sweep_minutes: 0
  git_remote: ''
  dvc_remote: ''
  dask_scheduler: ''
sweep:
  system: dynaord
  reference: dynaord
  test: true
  seeds:
  - 42
  common: []
  settings:
    dynaord:
      set: []
      seeds:
      - 42
      - 43
    huber:
      set:
      - loss.regression=huber
