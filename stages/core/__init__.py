"""What every stage may read: stories, metrics and errors. An edit here retrains all."""
