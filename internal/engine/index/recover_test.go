package index

import "testing"

func TestAPanicWithoutAFailedReadGoesOn(t *testing.T) {
	defer func() {
		if got := recover(); got != "a bug" {
			t.Errorf("the panic is %v", got)
		}
	}()
	var err error
	defer RecoverFailedRead(&err, func() error { return nil })
	panic("a bug")
}
