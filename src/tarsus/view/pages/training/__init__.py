"""The page of `tarsus train`. `training_tables` has the texts that the command prints too."""
