"""Newton, conjugate-gradient and QP solvers for convex losses of linear scores."""
