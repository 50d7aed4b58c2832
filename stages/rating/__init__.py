"""Rating with trained models, in a workspace or out of one. torch loads only with a model."""
