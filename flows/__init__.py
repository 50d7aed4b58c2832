"""When and where stages run. Knows the DVC graph and nothing about models."""
