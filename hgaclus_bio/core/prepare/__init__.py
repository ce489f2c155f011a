"""Steps that are fitted on a cohort and repeated on new samples."""
