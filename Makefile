# What the plugin consists of. Nothing else goes into the zip.
SHIPPED = metadata.txt __init__.py plugin.py requirements.txt LICENSE README.md CHANGELOG.md algorithms ui resources docs
WITHIN = .ci/within

.PHONY: demo test lint trials bench zip qgis reference plugin environment peers

demo: plugin
	@.ci/demo

test: environment
	$(WITHIN) python -m pytest -n 2 --dist loadfile --no-loadscope-reorder -q $(ARGS)

lint: plugin
	$(WITHIN) ruff check .
	$(WITHIN) ruff format --check .
	$(WITHIN) bandit --quiet --ignore-nosec --recursive __init__.py plugin.py algorithms ui
	$(WITHIN) env PYTHONPATH= MYPYPATH=build/plugins python -m mypy -p crimedynamics

trials: environment
	$(WITHIN) python tests/trials/run.py $(ARGS)

bench: plugin
	$(WITHIN) python tests/benchmarks/run.py $(ARGS)

zip:
	rm -rf build/zip && mkdir -p build/zip/crimedynamics dist
	tar -c --exclude=__pycache__ --exclude='.*' $(SHIPPED) | tar -x -C build/zip/crimedynamics
	cd build/zip && python3 -m zipfile -c ../../dist/crimedynamics.zip crimedynamics
	@echo "Wrote dist/crimedynamics.zip"

reference: environment
	cd tests && ../$(WITHIN) python -m support.reference

qgis: demo
	$(WITHIN) qgis --noversioncheck build/demo/districts.gpkg build/demo/incidents.gpkg

# The checkout under the name that QGIS needs, enabled in the project's own profile.
plugin: environment
	@mkdir -p build/plugins/crimedynamics
	@for entry in $(SHIPPED); do ln -sfn "../../../$$entry" "build/plugins/crimedynamics/$$entry"; done
	@test -e build/profile/enabled || { $(WITHIN) qgis_process plugins enable crimedynamics >/dev/null && touch build/profile/enabled; }

environment:
	@test -n "$$CRIMEDYNAMICS_ENV" || python3 .ci/make_environment.py environment.yml .env

peers:
	@python3 .ci/make_environment.py tests/benchmarks/peers.yml .peers
