"""Work that joins the engine to the store: keeping corpora, executing runs and moving them between workspaces."""
