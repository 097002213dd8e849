"""The commands: parse, call, print. Each imports what it needs as it runs, so a device needs only the runtime."""
