package inspect

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/event"
)

// A Step is one write, question or work of a decision.
type Step struct {
	// Verb is create, patch, delete, status or ask; in a member, apply, remove or release;
	// for a member's brake, request_removal, withdraw_removal or show_held.
	Verb    string `json:"verb"`
	Target  Name   `json:"target"`
	Cluster string `json:"cluster,omitzero"`
	// Detail names the fields that a patch changes, the question, or how a copy differs from its template.
	Detail string `json:"detail,omitzero"`
	// Body is the object to create or apply, a JSON merge patch, or a status.
	Body jsontext.Value `json:"body,omitzero"`
}

func (s Step) String() string {
	if s.Verb == "ask" {
		return "ask " + s.Detail
	}
	text := s.Verb + " " + s.Target.String()
	switch s.Verb {
	case event.Write_VERB_STATUS.Word():
		text = "write the status of " + s.Target.String()
	case event.Work_VERB_REQUEST_REMOVAL.Word():
		text = "ask the brake to allow the removal of " + s.Target.String()
	case event.Work_VERB_WITHDRAW_REMOVAL.Word():
		text = "withdraw the removal of " + s.Target.String()
	case event.Work_VERB_SHOW_HELD.Word():
		return "show the held removals on " + s.Target.String()
	}
	if s.Cluster != "" {
		text += " in " + s.Cluster
	}
	if s.Detail != "" {
		text += " (" + s.Detail + ")"
	}
	return text
}

// Steps says what a decision does, which may be nil.
func Steps(d *event.Decision, bodies bool) []Step {
	var steps []Step
	for _, w := range d.GetWrites() {
		s := Step{Verb: w.GetVerb().Word(), Target: NameOf(w.GetTarget().GetRef().Key())}
		if w.GetVerb() == event.Write_VERB_PATCH {
			s.Detail = patched(w, s.Target.Key() == d.Key())
		}
		if body := jsontext.Value(w.GetBody()); bodies && body.IsValid() {
			s.Body = body
		}
		steps = append(steps, s)
	}
	for _, q := range d.GetQuestions() {
		detail := "webhook " + gjson.GetBytes(q.GetWebhook(), "name").String() + " for " + q.GetOperation()
		if d.WorksCheck() != nil {
			detail = "whether Karmada's Works have this content"
		}
		steps = append(steps, Step{Verb: "ask", Target: NameOf(d.Key()), Detail: detail})
	}
	if w := d.GetWork(); w != nil {
		s := Step{
			Verb: w.GetVerb().Word(), Target: NameOf(d.Key()), Cluster: w.GetCluster(),
			Detail: RenderSpecOf(w.GetRenderSpec()).String(),
		}
		if body := jsontext.Value(w.GetBody()); bodies && body.IsValid() {
			s.Body = body
		}
		steps = append(steps, s)
	}
	return steps
}

// patched says in a few words what a patch is for.
func patched(w *event.Write, subject bool) string {
	var fields []string
	patch := gjson.ParseBytes(w.GetBody())
	for name := range patch.Get("spec").ForEach {
		fields = append(fields, name.Str)
	}
	for name, marks := range patch.Get("metadata").ForEach {
		if name.Str != "labels" && name.Str != "annotations" {
			fields = append(fields, name.Str)
			continue
		}
		for key, value := range marks.ForEach {
			switch {
			case strings.HasSuffix(key.Str, "propagationpolicy.karmada.io/permanent-id") && value.Type == gjson.Null:
				fields = append(fields, "release")
			case strings.HasSuffix(key.Str, "propagationpolicy.karmada.io/permanent-id"):
				fields = append(fields, "claim")
			case key.Str == api.DependenciesAnnotation:
				fields = append(fields, "dependencies")
			case key.Str == api.LeavingAnnotation && !patch.Get("spec").Exists():
				fields = append(fields, "the members that it has left")
			}
		}
	}
	if len(fields) == 0 && w.GetStamp() && !subject {
		return "the template's new version"
	}
	slices.Sort(fields)
	return strings.Join(slices.DeleteFunc(fields, func(f string) bool { return f == "" }), ", ")
}
