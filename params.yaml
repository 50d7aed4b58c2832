# Every setting of the pipeline. docs/parameters.md explains them.

profile: cpu # paper, cpu or demo
seed: 42
device: auto # auto, cpu, mps, cuda or cuda:N
precision: auto # auto, fp32, bf16 or fp16

data:
  source: 
    https://raw.githubusercontent.com/Janosch-Gehring/ambistory/705f1a3784b62f1aa42435b9e107dba901547441
  sha256:
    train: 7b3207fa81513027d39193a9a601fba6f886323a893661eb3a94c14f432bbf60
    dev: a3110b61fd20a37caac2ed56fe0a7b0d17ce29d34b156ce65cc2396d5bda705a
    test: 37c0264c7ba0a5bcdce262d25cb6dba9b66bc06161f337e8f1a4742b54c30968
  extra_train: [] # your own labelled files, as paths inside this workspace
  senses: '' # a folder with semcor/ and wordnet/, to use instead of the installed ones

# DynaOrd's loss: the weights of CORAL (alpha) and regression (beta), from start to end.
loss:
  alpha_0: 1.0
  alpha_T: 0.7
  beta_0: 0.1
  beta_T: 0.4
  regression: mse # or huber

# DynaOrd's adapters. The authors' code also adapts feed_forward.
lora:
  targets:
  - query
  - key
  - value
  - attention_output
  rank: 32
  alpha: 128
  dropout: 0.05

# What the trained ZYC systems share.
zyc:
  betas:
  - 0.7
  - 0.99
  weight_decay: 0.01
  encoder_weight_decay: 0.1
  hidden_size: 128
  classifier_dropout: 0.3
  attention_dropout: 0.4

# What runs. Each name here has a block under `systems`, and each block is named here.
families:
  constant:
  - constant
  dynaord:
  - dynaord
  naive:
  - naive
  cce:
  - cce_minilm
  - cce_distilroberta
  - cce_mpnet
  - cce_roberta
  dxa:
  - dxa_distilbert
  - dxa_bert
  - dxa_deberta
  ser:
  - ser_distilbert
  - ser_bert
  - ser_deberta
  rival:
  - rival
  flan:
  - flan
  - flan_alone
  causal: []
  prompted:
  - judge
primed: # the systems that have a first_phase, on SemCor
- flan
imported: {} # rows of predictions made elsewhere, from `ambistory add`
combined:    # ensembles, from `ambistory combine`
  best:
    weights: equal
    note: the ensemble that we recommend
members:    # the rows of each ensemble
  best+flan:
    of: best
    row: flan
  best+rival:
    of: best
    row: rival
calibrated: # these rows get a second one, NAME_calibrated
- dynaord
- rival
- best
systems:
  constant:
    family: constant
  dynaord:
    family: dynaord
    encoder:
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
        paper: 
          google-bert/bert-base-cased@cd5ef92a9fb2f889e972770a36d4ed042daf221e
        cpu: 
          google-bert/bert-base-cased@cd5ef92a9fb2f889e972770a36d4ed042daf221e
        demo: 
          distilbert/distilbert-base-cased@6ea81172465e8b0ad3fddeed32b986cdcdcffcf0
      max_length: 512
  cce_minilm:
    family: cce
    encoder:
      checkpoint: 
        sentence-transformers/all-MiniLM-L6-v2@1110a243fdf4706b3f48f1d95db1a4f5529b4d41
  cce_distilroberta:
    family: cce
    encoder:
      checkpoint: 
        sentence-transformers/all-distilroberta-v1@842eaed40bee4d61673a81c92d5689a8fed7a09f
  cce_mpnet:
    family: cce
    encoder:
      checkpoint: 
        sentence-transformers/all-mpnet-base-v2@e8c3b32edf5434bc2275fc9bab85f82640a19130
  cce_roberta:
    family: cce
    encoder:
      checkpoint: 
        sentence-transformers/all-roberta-large-v1@cf74d8acd4f198de950bf004b262e6accfed5d2c
  dxa_distilbert:
    family: dxa
    encoder:
      checkpoint: 
        distilbert/distilbert-base-cased@6ea81172465e8b0ad3fddeed32b986cdcdcffcf0
    pretraining:
      max_steps: # empty for a whole pass over the pairs
        paper:
        cpu:
        demo: 8
  dxa_bert:
    family: dxa
    encoder:
      checkpoint: 
        google-bert/bert-base-cased@cd5ef92a9fb2f889e972770a36d4ed042daf221e
  dxa_deberta:
    family: dxa
    encoder:
      checkpoint:
        paper: microsoft/deberta-v3-base
        cpu: 
          cross-encoder/nli-deberta-v3-base@6c749ce3425cd33b46d187e45b92bbf96ee12ec7
        demo: 
          cross-encoder/nli-deberta-v3-xsmall@a150876415327c80daeff35ca6f68f5ed8cf5c24
  ser_distilbert:
    family: ser
    encoder:
      checkpoint: 
        distilbert/distilbert-base-cased@6ea81172465e8b0ad3fddeed32b986cdcdcffcf0
  ser_bert:
    family: ser
    encoder:
      checkpoint: 
        google-bert/bert-base-cased@cd5ef92a9fb2f889e972770a36d4ed042daf221e
  ser_deberta:
    family: ser
    encoder:
      checkpoint:
        paper: microsoft/deberta-v3-base
        cpu: 
          cross-encoder/nli-deberta-v3-base@6c749ce3425cd33b46d187e45b92bbf96ee12ec7
        demo: 
          cross-encoder/nli-deberta-v3-xsmall@a150876415327c80daeff35ca6f68f5ed8cf5c24
  rival:
    family: rival
    encoder:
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
      batch_size: 8 # stories, so 16 rows
      warmup: 0.06
      scheduler: cosine
      clip_norm: 1.0
  flan:
    family: flan
    encoder:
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
        learning_rate: 3.0e-4
        warmup: 0.06
        scheduler: cosine
        clip_norm: 1.0
    training:
      batch_size: 8
      warmup: 0.06
      scheduler: cosine
      clip_norm: 1.0
  flan_alone: # the control, without SemCor
    extends: flan
    first_phase:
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

# Systems that take hours. `ambistory long` runs these, and `dvc repro` does not.
long:
  dynaord_full:
    family: dynaord
    profile: paper
    encoder:
      checkpoint: 
        MoritzLaurer/deberta-v3-large-zeroshot-v2.0@cf44676c28ba7312e5c5f8f8d2c22b3e0c9cdae2
      max_length: 512
    head_dropout: 0.4
    weight_decay: 0.15
    training:
      patience: 3
      warmup: 0.05
      scheduler: cosine
      clip_norm: 1.0
  dxa_distilbert_full:
    family: dxa
    profile: paper
    encoder:
      checkpoint: 
        distilbert/distilbert-base-cased@6ea81172465e8b0ad3fddeed32b986cdcdcffcf0
    pretraining:
      epochs: 2
    training:
      epochs: 12
  ser_distilbert_full:
    family: ser
    profile: paper
    encoder:
      checkpoint: 
        distilbert/distilbert-base-cased@6ea81172465e8b0ad3fddeed32b986cdcdcffcf0
    training:
      epochs: 12
  smollm:
    family: causal
    encoder:
      max_length: 512
    prompt: prompts/yes_no.txt
    use_rivals: true
    adapters:
      rank: 16
      alpha: 32
      dropout: 0.0
      targets:
      - query
      - key
      - value
      - attention_output
      - feed_forward
    encoder_dropout: 0.0
    head_dropout: 0.1
    weight_decay: 0.01
    training:
      warmup: 0.06
      scheduler: cosine
      clip_norm: 1.0

# What each family costs in each profile.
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
        learning_rate: 8.0e-5
    cce:
      encoder:
        max_length: 256
      encoder_dropout: 0.1
      encoder_learning_rate: 1.0e-5
      training:
        epochs: 100
        patience: 10
        batch_size: 16
        learning_rate: 3.0e-5
    dxa:
      encoder:
        max_length: 512
      encoder_dropout: 0.1
      encoder_learning_rate: 1.0e-5
      thaw_every: 143
      pretraining:
        epochs: 100
        patience: 10
        batch_size: 16
        learning_rate: 3.0e-5
      training:
        epochs: 100
        patience: 10
        batch_size: 16
        learning_rate: 3.0e-5
    ser:
      encoder:
        max_length: 512
      encoder_dropout: 0.1
      encoder_learning_rate: 1.0e-5
      thaw_every: 143
      training:
        epochs: 100
        patience: 10
        batch_size: 16
        learning_rate: 3.0e-5
    rival:
      encoder:
        checkpoint: 
          MoritzLaurer/deberta-v3-large-zeroshot-v2.0@cf44676c28ba7312e5c5f8f8d2c22b3e0c9cdae2
        layers: 24
        frozen_layers: 0
      encoder_dropout: 0.1
      training:
        epochs: 6
        learning_rate: 1.0e-4
    flan:
      encoder:
        checkpoint: google/flan-t5-xl
        layers: 24
        frozen_layers: 0
      encoder_dropout: 0.1
      training:
        epochs: 4
        learning_rate: 2.0e-4
    causal: # never run
      encoder:
        checkpoint: Qwen/Qwen3-8B
        layers: 36
        frozen_layers: 0
      training:
        epochs: 2
        batch_size: 2 # set-ups, so 12 rows
        learning_rate: 1.0e-4
        gradient_checkpointing: true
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
        learning_rate: 2.0e-4
    cce:
      encoder:
        max_length: 256
      encoder_dropout: 0.0
      encoder_learning_rate: 0.0 # frozen, so each text is encoded once
      training:
        epochs: 100
        patience: 20
        batch_size: 16
        learning_rate: 1.0e-3
    dxa:
      encoder:
        max_length: 512
      encoder_dropout: 0.0
      encoder_learning_rate: 5.0e-5
      thaw_every: 4
      pretraining:
        epochs: 1
        max_steps: 32
        batch_size: 16
        learning_rate: 3.0e-4
      training:
        epochs: 1
        max_steps: 72
        batch_size: 16
        learning_rate: 1.0e-4
        warmup: 0.1
        scheduler: cosine
    ser:
      encoder:
        max_length: 512
      encoder_dropout: 0.0
      encoder_learning_rate: 5.0e-5
      thaw_every: 4
      training:
        epochs: 1
        max_steps: 72
        batch_size: 16
        learning_rate: 2.0e-4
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
        learning_rate: 3.0e-4
    flan:
      encoder:
        checkpoint: 
          google/flan-t5-large@0613663d0d48ea86ba8cb3d7a44f0f65dc596a2a
        layers: 24
        frozen_layers: 14
      encoder_dropout: 0.0
      training:
        epochs: 2
        learning_rate: 3.0e-4
    causal:
      encoder:
        checkpoint: 
          HuggingFaceTB/SmolLM2-1.7B-Instruct@31b70e2e869a7173562077fd711b654946d38674
        layers: 24
        frozen_layers: 13
      training:
        epochs: 2
        batch_size: 2
        learning_rate: 3.0e-4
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
        learning_rate: 5.0e-4
    cce:
      encoder:
        max_length: 256
      encoder_dropout: 0.0
      encoder_learning_rate: 0.0
      training:
        epochs: 20
        batch_size: 8
        learning_rate: 1.0e-3
    dxa:
      encoder:
        max_length: 512
      encoder_dropout: 0.0
      encoder_learning_rate: 5.0e-5
      thaw_every: 2
      pretraining:
        epochs: 1
        max_steps: 8
        batch_size: 8
        learning_rate: 3.0e-4
      training:
        epochs: 2
        batch_size: 8
        learning_rate: 1.0e-4
    ser:
      encoder:
        max_length: 512
      encoder_dropout: 0.0
      encoder_learning_rate: 5.0e-5
      thaw_every: 2
      training:
        epochs: 2
        batch_size: 8
        learning_rate: 1.0e-4
    rival:
      encoder:
        checkpoint: 
          cross-encoder/nli-deberta-v3-xsmall@a150876415327c80daeff35ca6f68f5ed8cf5c24
        layers: 12
        frozen_layers: 8
      encoder_dropout: 0.0
      training:
        epochs: 4
        learning_rate: 5.0e-4
    flan:
      encoder:
        checkpoint: 
          google/flan-t5-small@0fc9ddf78a1e988dac52e2dac162b0ede4fd74ab
        layers: 8
        frozen_layers: 5
      encoder_dropout: 0.0
      training:
        epochs: 2
        learning_rate: 3.0e-4
    causal:
      encoder:
        checkpoint: 
          HuggingFaceTB/SmolLM2-135M-Instruct@12fd25f77366fa6b3b4b768ec3050bf629380bac
        layers: 30
        frozen_layers: 24
      training:
        epochs: 2
        batch_size: 2
        learning_rate: 3.0e-4

nightly:
  cron: 0 2 * * *
  timezone: UTC
  base: main # the revision that results are compared with
  margin: 0.02 # a real drop in dev combined that is larger than this fails the run
  sweep_minutes: 240 # after the first sweep run, none starts later than this
  git_remote: '' # name one to push the branch to it
  dvc_remote: '' # name one to push artifacts to it
  dask_scheduler: '' # an address, to run on a cluster

# Each setting runs at each of its seeds, as a DVC experiment. These are DynaOrd's Table 2.
sweep:
  system: dynaord
  reference: dynaord
  test: false # whether to score test too
  seeds:
  - 42
  common: [] # for every run, as for `dvc exp run -S`
  settings:
    dynaord:
      set:
      - loss.alpha_0=1.0
      - loss.alpha_T=0.7
      - loss.beta_0=0.1
      - loss.beta_T=0.4
      - loss.regression=mse
      seeds:
      - 42
      - 43
      - 44
    static_v2:
      set:
      - loss.alpha_0=0.8
      - loss.alpha_T=0.8
      - loss.beta_0=0.3
      - loss.beta_T=0.3
      - loss.regression=mse
      seeds:
      - 42
      - 43
      - 44
    static_v3:
      set:
      - loss.alpha_0=0.6
      - loss.alpha_T=0.6
      - loss.beta_0=0.5
      - loss.beta_T=0.5
      - loss.regression=mse
      seeds:
      - 42
      - 43
      - 44
    static_v1:
      set:
      - loss.alpha_0=0.9
      - loss.alpha_T=0.9
      - loss.beta_0=0.2
      - loss.beta_T=0.2
      - loss.regression=mse
    coral_only:
      set:
      - loss.alpha_0=1.1
      - loss.alpha_T=1.1
      - loss.beta_0=0.0
      - loss.beta_T=0.0
      - loss.regression=mse
    mse_only:
      set:
      - loss.alpha_0=0.0
      - loss.alpha_T=0.0
      - loss.beta_0=1.1
      - loss.beta_T=1.1
      - loss.regression=mse
    conservative:
      set:
      - loss.alpha_0=1.0
      - loss.alpha_T=0.8
      - loss.beta_0=0.1
      - loss.beta_T=0.3
      - loss.regression=mse
    aggressive:
      set:
      - loss.alpha_0=1.0
      - loss.alpha_T=0.6
      - loss.beta_0=0.1
      - loss.beta_T=0.5
      - loss.regression=mse
    inverted:
      set:
      - loss.alpha_0=0.1
      - loss.alpha_T=0.4
      - loss.beta_0=1.0
      - loss.beta_T=0.7
      - loss.regression=mse
    huber:
      set:
      - loss.alpha_0=1.0
      - loss.alpha_T=0.7
      - loss.beta_0=0.1
      - loss.beta_T=0.4
      - loss.regression=huber
