"""The DataModules that supply one batch per iteration."""
