"""The editor that `segment edit` serves to a browser. docs/editor.md describes it."""
