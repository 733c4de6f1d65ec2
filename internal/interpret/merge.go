package interpret

import "fmt"

// Named is a Func with the name that its errors bear.
type Named struct {
	Name string
	Run  Func
}

// MergeDependencies returns a Func that gives the dependencies of all parts, each once.
// It fails if any part does, since half a list would withdraw the other half.
func MergeDependencies(parts []Named) Func {
	return func(object []byte) (Result, error) {
		var all Result
		for _, part := range parts {
			result, err := part.Run(object)
			if err != nil {
				return Result{}, fmt.Errorf("%s: %w", part.Name, err)
			}
			all.Dependencies = append(all.Dependencies, result.Dependencies...)
		}
		return checked(all)
	}
}
