package failover

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/util/jsonpath"

	"github.com/swell-io/swell/internal/model/api"
)

// preserve gives an eviction the labels that its rules, which may be nil, read from the old copy's status.
// A rule that fails is named in the message. It does not stop the eviction, since a lost member gives no second chance.
func (r *Result) preserve(e *api.Eviction, cluster string, rules *api.StatePreservation) {
	if rules == nil {
		return
	}
	status := r.in.Lookup.Copy(cluster).Status
	for _, rule := range rules.Rules {
		value, err := readState(status, rule)
		if err != nil {
			e.Message += fmt.Sprintf("; the label %s is not preserved: %v", rule.AliasLabelName, err)
			continue
		}
		if e.PreservedLabelState == nil {
			e.PreservedLabelState = map[string]string{}
		}
		e.PreservedLabelState[rule.AliasLabelName] = value
	}
}

// readState returns errors that quote nothing of the status.
func readState(status []byte, rule api.StateRule) (string, error) {
	if strings.HasPrefix(rule.AliasLabelName, "swell.io/") {
		return "", errors.New("labels under swell.io/ are Swell's own")
	}
	path := jsonpath.New("")
	// A second wildcard or a descent would make the cost a power of the status's size.
	if path.Parse(rule.JSONPath) != nil || strings.Contains(rule.JSONPath, "..") ||
		strings.ContainsAny(rule.JSONPath, "*,") || strings.Contains(rule.JSONPath, "{range") {
		return "", errors.New("its jsonPath is not the path of one field, such as {.checkpoint}")
	}
	var fields map[string]any
	decoder := json.NewDecoder(strings.NewReader(string(status)))
	decoder.UseNumber()
	if decoder.Decode(&fields) != nil {
		return "", errors.New("the member has reported no status")
	}
	var value strings.Builder
	if path.Execute(&value, fields) != nil || value.Len() == 0 {
		return "", errors.New("the status has no such field")
	}
	if len(validation.IsValidLabelValue(value.String())) > 0 {
		return "", errors.New("its value is no valid label value")
	}
	return value.String(), nil
}

// Preserved is the value of api.PreservedAnnotation.
type Preserved struct {
	Labels map[string]string `json:"labels"`
	// Except names the clusters that ran the template before, and do not get the labels.
	Except []string `json:"except"`
}

// PreservedMark returns that value. The labels outlast their eviction, since to take them off would edit the new copy
// just as it has become healthy. They go with the next eviction, or with the policy's statePreservation.
func (r *Result) PreservedMark() string {
	if n := len(r.Begun); n > 0 {
		last := r.Begun[n-1]
		if last.PreservedLabelState == nil {
			return ""
		}
		text, _ := json.Marshal(Preserved{last.PreservedLabelState, last.ClustersBeforeFailover}) // It has only strings.
		return string(text)
	}
	application, cluster := r.failover.Application, r.failover.Cluster
	if application != nil && application.StatePreservation != nil || cluster != nil && cluster.StatePreservation != nil {
		return r.in.Binding.Mark(api.PreservedAnnotation)
	}
	return ""
}

// PreservedLabels returns those that a binding, which may be nil, gives its copy in a cluster.
func PreservedLabels(b *api.Binding, cluster string) map[string]string {
	var p Preserved
	mark := b.Mark(api.PreservedAnnotation)
	if mark == "" || json.Unmarshal([]byte(mark), &p) != nil || p.Except == nil || slices.Contains(p.Except, cluster) {
		return nil
	}
	return p.Labels
}
