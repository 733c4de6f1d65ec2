package index

// RecoverFailedRead turns a panic into the error of a read that failed before it. Defer it directly, in a function
// whose result is err. The function firstFailure returns the error of the first failed read; nil if none has failed.
//
// KV's methods return no errors, so a failed read looks like a missing entry. The index then contradicts itself, and
// code that relies on it may panic before its caller has asked for the error. Any other panic goes on.
func RecoverFailedRead(err *error, firstFailure func() error) {
	if failure := firstFailure(); failure != nil && recover() != nil {
		*err = failure
	}
}
