package binder

// These are for the tests on a real hub, whose rig imports this package.
var (
	RunBinder = runBinder
	CarryOut  = (*Binder).carryOut
)
