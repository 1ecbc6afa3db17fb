"""The learners, the meta-learner, and the pipeline that joins them to the features."""
