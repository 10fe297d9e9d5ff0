"""One module of cases per hot loop. Each imports its peers only when a case is set up."""
