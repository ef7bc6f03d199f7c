"""MQTT: history from an outbox on disk, and live messages that are never queued."""
