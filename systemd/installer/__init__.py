"""Installs, upgrades and removes lpedge on a box. It uses the standard library alone, as it runs before pip."""
