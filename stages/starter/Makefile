# These run in the environment where ambistory is installed.
.PHONY: repro update paper

repro:
	dvc repro

update:
	ambistory update

paper:
	@python -m stages.nn.devices
	dvc exp run --name "paper-$$(date +%Y%m%d-%H%M%S)" -S profile=paper
