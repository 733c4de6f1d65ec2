package inspect

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"

	"github.com/swell-io/swell/internal/engine/core"
	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/health"
	"github.com/swell-io/swell/internal/model/object"
)

// Health says how well an object is doing, and what to do about it.
type Health struct {
	Level health.Level `json:"level"`
	// Cluster is the first member that has this level, and Clusters how many do.
	Cluster  string `json:"cluster,omitzero"`
	Clusters int    `json:"clusters,omitzero"`
	// Reason is left out for what is healthy.
	Reason string `json:"reason,omitzero"`
	// Command is the next step, quoted for a POSIX shell. Only what needs attention has one.
	Command string `json:"command,omitzero"`
	// Since is when a matcher first found it to have this level.
	Since time.Time `json:"since,omitzero"`
}

// GetLevel is empty for nil.
func (h *Health) GetLevel() health.Level {
	if h == nil {
		return ""
	}
	return h.Level
}

// Sentence gives the reason with the members that it is about.
func (h *Health) Sentence() string {
	switch {
	case h.Cluster == "":
		return h.Reason
	case h.Clusters > 1:
		return fmt.Sprintf("in %s (and %d more): %s", h.Cluster, h.Clusters-1, h.Reason)
	}
	return "in " + h.Cluster + ": " + h.Reason
}

// healthOf returns nil for an object that Swell sends nowhere. The summary knows of failed writes too.
func healthOf(c *core.Core, v *core.Verdict, s Summary) *Health {
	f := v.Health()
	if s.State == Failing {
		f = health.Worst(f, health.Finding{Level: health.Stuck, Reason: s.Reason, Remedy: health.ReadHistory})
	}
	h := describeFinding(f, v)
	if h == nil || h.Level == health.Healthy {
		return h
	}
	if recorded := c.Index.Health(v.Key); recorded.GetLevel() == string(h.Level) && recorded.GetSince() > 0 {
		h.Since = time.Unix(recorded.GetSince(), 0).UTC()
	}
	if f.Cluster != "" {
		for _, one := range v.Delivery.Copies {
			if v.Delivery.Assess(one).Level == f.Level {
				h.Clusters++
			}
		}
	}
	return h
}

func describeFinding(f health.Finding, v *core.Verdict) *Health {
	switch f.Level {
	case "":
		return nil
	case health.Healthy:
		return &Health{Level: f.Level}
	}
	return &Health{Level: f.Level, Cluster: f.Cluster, Reason: f.Reason, Command: command(f, v)}
}

// ownHealth is for an object whose state says all.
func ownHealth(key object.Key, s Summary) *Health {
	switch s.State {
	case Failing:
		return describeFinding(
			health.Finding{Level: health.Stuck, Reason: s.Reason, Remedy: health.EditObject}, &core.Verdict{Key: key})
	case Active, Ready:
		return &Health{Level: health.Healthy}
	case StateOf(core.ClusterUnreachable):
		return &Health{Level: health.Unknown, Reason: s.Reason, Command: "swell doctor", Since: s.Member.UnreachableSince}
	case Absent, Skipped:
		return nil
	}
	return &Health{Level: health.Progressing, Reason: s.Reason}
}

// command turns a remedy into a command line.
func command(f health.Finding, v *core.Verdict) string {
	on := func(key object.Key, program string, flags ...string) string {
		words := append(strings.Fields(program), NameOf(key).Short())
		if key.Namespace != "" {
			words = append(words, "-n", key.Namespace)
		}
		return shellescape.QuoteCommand(append(words, flags...))
	}
	var inCluster []string
	if f.Cluster != "" {
		inCluster = []string{"--cluster", f.Cluster}
	}
	switch f.Remedy {
	case health.ReadLogs:
		return on(v.Key, "swell logs", inCluster...)
	case health.ReadPreviousLogs:
		return on(v.Key, "swell logs", append(inCluster, "--previous")...)
	case health.ReadHistory:
		return on(v.Key, "swell history", inCluster...)
	case health.ExplainMember:
		return shellescape.QuoteCommand([]string{"swell", "why", "cluster/" + f.Cluster})
	case health.EditObject:
		return on(v.Key, "kubectl edit")
	case health.EditPolicy:
		return on(cmp.Or(v.Policy, v.Key), "kubectl edit")
	case health.EditOverride:
		if overrides := v.Delivery.Copy(f.Cluster).RenderSpec.GetOverrides(); len(overrides) == 1 {
			return on(overrides[0].GetPolicy().GetRef().Key(), "kubectl edit")
		}
	case health.OverwriteConflict:
		return on(v.Key, "kubectl annotate", api.ConflictAnnotation+"=overwrite")
	case health.ApproveRemoval:
		return shellescape.QuoteCommand([]string{"swell", "approve", f.Cluster})
	case health.ShowRollout:
		return on(v.Key, "swell rollout status")
	case health.PromoteRollout:
		return on(v.Key, "swell rollout promote")
	case health.ResumeRollout:
		return on(v.Key, "swell rollout resume")
	case health.AbortRollout:
		return on(v.Key, "swell rollout abort")
	case health.AcceptChange:
		return on(v.Key, "swell accept")
	case health.NoRemedy:
	}
	if !f.Level.NeedsAttention() {
		return ""
	}
	return on(v.Key, "swell why", inCluster...)
}

var shortKinds = map[object.Kind]string{
	api.PropagationPolicy: "pp", api.ClusterPropagationPolicy: "cpp",
	api.ResourceBinding: "rb", api.ClusterResourceBinding: "crb",
	api.OverridePolicy: "op", api.ClusterOverridePolicy: "cop",
}

// Short gives an object as `swell why` and kubectl take it, such as deployment.apps/web; "" for the zero Name.
func (n Name) Short() string {
	if n.IsZero() {
		return ""
	}
	return cmp.Or(shortKinds[n.Key().Kind], strings.ToLower(n.Key().Kind.String())) + "/" + n.Name
}

// A PodTrouble is why one of a copy's pods does not run, as its member last reported.
type PodTrouble struct {
	Pod string `json:"pod"`
	// Container is empty where the trouble is the whole pod's.
	Container string    `json:"container,omitzero"`
	Reason    string    `json:"reason"`
	Message   string    `json:"message,omitzero"`
	Since     time.Time `json:"since,omitzero"`
	// Ended says that the pod has finished.
	Ended bool `json:"ended,omitzero"`
}

func (t PodTrouble) String() string {
	text := t.Pod
	if t.Container != "" {
		text += ", container " + t.Container
	}
	return strings.TrimSuffix(text+": "+t.Reason+": "+t.Message, ": ")
}

func podTroubles(o *event.ObservedCopy) (all []PodTrouble) {
	for _, t := range o.GetPodTroubles() {
		one := PodTrouble{
			Pod: t.GetPod(), Container: t.GetContainer(), Reason: t.GetReason(), Message: t.GetMessage(),
			Ended: t.GetEnded(),
		}
		if t.GetSince() > 0 {
			one.Since = time.Unix(t.GetSince(), 0).UTC()
		}
		all = append(all, one)
	}
	return all
}
