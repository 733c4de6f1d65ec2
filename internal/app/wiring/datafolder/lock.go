package datafolder

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

// lock takes a data folder for this process. The system frees it however the process ends.
func lock(dir string) (unlock func(), err error) {
	if dir == "" {
		return nil, errors.New("--data-dir is needed")
	}
	file := flock.New(filepath.Join(dir, "lock"))
	locked := false
	err = os.MkdirAll(dir, 0o700)
	if err == nil {
		locked, err = file.TryLock()
	}
	if err != nil {
		return nil, fmt.Errorf("cannot use the data folder (%w): give --data-dir one that can be written", err)
	}
	if !locked {
		return nil, fmt.Errorf("the data folder %s is locked by another Swell: "+
			"stop that one, or give another --data-dir", dir)
	}
	return func() { _ = file.Unlock() }, nil
}
