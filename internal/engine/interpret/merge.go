package interpret

import (
	"encoding/json"
	"fmt"
)

// maxMerged bounds the results of all parts together, as JSON. Each part's own is bounded by the sandbox.
const maxMerged = 4 << 20

// Named is a Func with the name that its errors bear.
type Named struct {
	Name string
	Run  Func
}

// MergeDependencies returns a Func that gives the dependencies of all parts, each once.
// It fails if any part does, since a partial list would have the missing dependencies removed from the members.
func MergeDependencies(parts []Named) Func {
	return func(object []byte) (Result, error) {
		var all Result
		size := 0
		for _, part := range parts {
			result, err := part.Run(object)
			if err != nil {
				return Result{}, fmt.Errorf("%s: %w", part.Name, err)
			}
			encoded, err := json.Marshal(result.Dependencies)
			if err != nil {
				return Result{}, fmt.Errorf("%s: %w", part.Name, err)
			}
			size += len(encoded)
			if size > maxMerged {
				return Result{}, fmt.Errorf("their results together are larger than the limit of %d MiB", maxMerged>>20)
			}
			all.Dependencies = append(all.Dependencies, result.Dependencies...)
		}
		return checked(all)
	}
}
