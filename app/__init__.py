"""The service. Its modules are not a public interface: use the routes, the CLI or the client."""
