"""One module per `ambistory` command, imported only when it is called."""
