# The box itself. docs/install.md and docs/operating.md explain these.
#
#   sudo make install      [WEB=yes|no] [WEB_PASSWORD_FILE=file] [WHEELS=folder]     install, or upgrade
#   sudo make wheels       WHEELS=folder      fill a folder for a site with no network
#   sudo make uninstall    [PURGE=yes]
#   make test-units        check both units without running them
#   sudo make test-systemd [SYSTEMD_RIG=folder] [RELEASES=trixie]     install and drill the last commit in containers

# The system's Python, as only that one sees apt's picamera2.
INSTALLER := PYTHONPATH=systemd /usr/bin/python3 -B -m installer
SYSTEMD_RIG ?= scratch/systemd
RELEASES ?= bookworm trixie

.PHONY: install wheels uninstall test-units test-systemd

install:
	@$(INSTALLER) install $(if $(WEB),--web "$(WEB)") $(if $(WHEELS),--wheels "$(WHEELS)") \
		$(if $(WEB_PASSWORD_FILE),--web-password-file "$(WEB_PASSWORD_FILE)")

wheels:
	@$(INSTALLER) wheels "$(or $(WHEELS),$(error name the folder to fill: make wheels WHEELS=DIR))"

uninstall:
	@$(INSTALLER) uninstall $(if $(PURGE),--purge "$(PURGE)")

test-units:
	tests/rigs/units.sh

test-systemd:
	for release in $(RELEASES); do tests/rigs/systemd.sh "$(SYSTEMD_RIG)" $$release || exit; done
