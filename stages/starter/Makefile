# These run in the environment where ambistory is installed.
.PHONY: repro update paper

repro:
	python -m stages.download
	dvc repro

update:
	ambistory update

paper:
	python -m stages.download
	dvc exp run --name "paper-$$(date +%Y%m%d-%H%M%S)" -S profile=paper
