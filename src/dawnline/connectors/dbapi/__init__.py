"""The defaults of a `Connector`, which suit any database with a DB-API driver."""
