# These run in the environment where ambistory is installed.
.PHONY: repro update paper

repro:
	dvc repro

update:
	ambistory update

paper:
	dvc exp run --name "paper-$$(date +%Y%m%d-%H%M%S)" -S profile=paper
