package redact

import (
	"regexp"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
)

// A place says what a part of a document is. Places are told by name at any depth,
// so that pod templates and manifests inside custom kinds are covered too.
type place int

const (
	ordinary place = iota
	// content is replaced, leaf by leaf.
	content
	// annotations is a map of them; annotation is one's value.
	annotations
	annotation
	// setting has its content under the name "value": a variable, or an override policy's overriders.
	setting
	// status loses its free text, in which a controller may say anything.
	status
	// digest is that of a template, in a rollout or a snapshot. reason is why a rollout has stopped.
	digest
	reason
)

var environment = regexp.MustCompile(`(^env|Env)(s|ironment|Vars|ironmentVariables)?$`)

// member returns the place of an object's member.
func (p place) member(parent gjson.Result, name string, value gjson.Result) place {
	switch {
	case p == content, p == setting && name == "value":
		return content
	case p == status, name == "aggregatedStatus":
		return status
	case name == "proxyURL": // It may hold a password.
		return content
	case p == annotations:
		return annotation
	case name == "digest" && (parent.Get("snapshot").Exists() || parent.Get("uid").Exists()):
		return digest
	case name == "blocked", name == "message" && parent.Get("phase").Exists():
		return reason
	case p == setting, name == "overriders":
		return setting
	case name == "annotations" || name == "podAnnotations":
		return annotations
	case name == "data" || name == "binaryData" || name == "stringData":
		if kind := parent.Get("kind").Str; kind == "ConfigMap" || kind == "Secret" {
			return content
		}
	case value.Type == gjson.JSON && environment.MatchString(name): // As text it is a label.
		if value.Get("0").IsObject() && value.IsArray() {
			return setting
		}
		return content
	}
	return ordinary
}

func (r *Redactor) appendValue(to []byte, name string, v gjson.Result, p place) []byte {
	switch {
	case v.Type == gjson.JSON:
		return r.appendMembers(to, v, p)
	case v.Type == gjson.Null:
	case p == content, p == status && !isKept(name, v):
		return quote(to, r.token(v.Raw))
	case p == digest && v.Type == gjson.String:
		return quote(to, r.digest(v.Str))
	case p == reason && v.Type == gjson.String:
		return quote(to, Gist(v.Str))
	case p == annotation:
		if value := r.annotation(name, v.String()); value != v.Str {
			return quote(to, value)
		}
	}
	return append(to, v.Raw...)
}

func (r *Redactor) appendMembers(to []byte, v gjson.Result, p place) []byte {
	brackets := "{}"
	if v.IsArray() {
		brackets = "[]"
	}
	to = append(to, brackets[0])
	start := len(to)
	v.ForEach(func(key, value gjson.Result) bool {
		if len(to) > start {
			to = append(to, ',')
		}
		if v.IsArray() {
			to = r.appendValue(to, "", value, p)
		} else {
			to = r.appendValue(append(append(to, key.Raw...), ':'), key.Str, value, p.member(v, key.Str, value))
		}
		return true
	})
	return append(to, brackets[1])
}

func quote(to []byte, text string) []byte {
	to, _ = jsontext.AppendQuote(to, text) // It mends invalid UTF-8, which is all that it reports.
	return to
}
