"""What every stage may read: parameters, stories and metrics. An edit here retrains all."""
