package interpret

import (
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/swell-io/swell/internal/model/api"
)

// ReadAnswer takes the result of one operation from a webhook's response, and checks it as a rule's is checked.
func ReadAnswer(op api.Operation, response []byte) (Result, error) {
	var answer struct {
		Result
		Replicas *int32 `json:"replicas"`
	}
	if err := decode(response, &answer, lenient); err != nil {
		return Result{}, err
	}
	switch op {
	case api.InterpretReplica:
		if answer.Replicas == nil {
			return Result{}, fmt.Errorf("an answer to %s must have replicas", op)
		}
		return checked(Result{Replicas: *answer.Replicas, Requirements: answer.Requirements})
	case api.InterpretComponent:
		return checked(Result{Components: answer.Components})
	case api.InterpretDependency:
		return checked(Result{Dependencies: answer.Dependencies})
	}
	return Result{}, fmt.Errorf("unknown operation %s", op)
}

// checked refuses a result that no binding could carry, and drops repeated dependencies.
func checked(r Result) (Result, error) {
	if r.Replicas < 0 {
		return Result{}, fmt.Errorf("the number of replicas is %d, which is negative", r.Replicas)
	}
	for i, c := range r.Components {
		if c.Replicas < 0 {
			return Result{}, fmt.Errorf("component %d has %d replicas, which is negative", i+1, c.Replicas)
		}
	}
	seen := map[[5]string]bool{}
	var distinct []api.Dependency
	for i, d := range r.Dependencies {
		if fault := faultOf(d); fault != "" {
			return Result{}, fmt.Errorf("dependency %d has %s", i+1, fault)
		}
		if key := [...]string{d.APIVersion, d.Kind, d.Namespace, d.Name, d.LabelSelector.String()}; !seen[key] {
			seen[key], distinct = true, append(distinct, d)
		}
	}
	r.Dependencies = distinct
	return r, nil
}

func faultOf(d api.Dependency) (fault string) {
	switch {
	case d.APIVersion == "":
		return "no apiVersion"
	case d.Kind == "":
		return "no kind"
	case d.Name == "" && d.LabelSelector == nil:
		return "neither a name nor a labelSelector"
	}
	// The errors come in map order, so take the least rather than the first.
	options := validation.LabelSelectorValidationOptions{}
	for _, err := range validation.ValidateLabelSelector(d.LabelSelector, options, field.NewPath("labelSelector")) {
		if text := "an invalid " + err.Error(); fault == "" || text < fault {
			fault = text
		}
	}
	return fault
}
