# These run in the environment where ambistory is installed.
.PHONY: repro update download paper

repro:
	dvc repro

update:
	ambistory update

download:
	dvc repro pair synonyms senses
	python -m stages.download paper

paper:
	@python -m stages.nn.devices
	dvc exp run --name "paper-$$(date +%Y%m%d-%H%M%S)" -S profile=paper
