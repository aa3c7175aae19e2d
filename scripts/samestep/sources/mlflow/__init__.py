"""MLflow's file store, its SQLite store and its servers.

Local stores are never opened with MLflow's client, which migrates an older database on sight.
"""
