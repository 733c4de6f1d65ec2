package httpapi

import (
	"cmp"
	"net/http"
	"reflect"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/pflag"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A description is an OpenAPI 3.0 document, as far as the routes need one.
type description struct {
	OpenAPI    string                          `json:"openapi"`
	Info       map[string]string               `json:"info"`
	Security   []map[string][]string           `json:"security"`
	Paths      map[string]map[string]operation `json:"paths"`
	Components struct {
		Schemas         map[string]*schema           `json:"schemas"`
		SecuritySchemes map[string]map[string]string `json:"securitySchemes"`
	} `json:"components"`
}

type operation struct {
	ID          string             `json:"operationId"`
	Summary     string             `json:"summary"`
	Parameters  []parameter        `json:"parameters"`
	RequestBody *payload           `json:"requestBody,omitzero"`
	Responses   map[string]payload `json:"responses"`
}

type parameter struct {
	Name        string  `json:"name"`
	In          string  `json:"in"`
	Description string  `json:"description"`
	Schema      *schema `json:"schema"`
}

// A payload is a request's or a response's body, by media type.
type payload struct {
	Description string           `json:"description"`
	Content     map[string]media `json:"content"`
}

type media struct {
	Schema *schema `json:"schema"`
}

// A schema that is empty stands for any JSON.
type schema struct {
	Ref        string             `json:"$ref,omitzero"`
	Type       string             `json:"type,omitzero"`
	Format     string             `json:"format,omitzero"`
	Items      *schema            `json:"items,omitzero"`
	Properties map[string]*schema `json:"properties,omitempty"`
	Values     *schema            `json:"additionalProperties,omitzero"`
}

var describeAll = sync.OnceValue(func() []byte {
	d := &description{
		OpenAPI: "3.0.3", Security: []map[string][]string{{"token": {}}}, Paths: map[string]map[string]operation{},
		Info: map[string]string{
			"title": "Swell", "version": strconv.Itoa(Format),
			"description": "What Swell has decided, and why. The API only reads. The hub authenticates each caller, " +
				"by a bearer token or a client certificate, and authorizes each answer.",
		},
	}
	d.Components.Schemas = map[string]*schema{}
	d.Components.SecuritySchemes = map[string]map[string]string{"token": {"type": "http", "scheme": "bearer"}}
	for _, e := range endpoints {
		e.describe(d)
	}
	text, _ := json.Marshal(d, json.Deterministic(true), jsontext.WithIndent("  ")) // It has nothing but text.
	return text
})

func serveDescription(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", jsonType)
	_, _ = w.Write(describeAll()) // The caller has gone.
}

// add describes a route, given its answer and any body.
func (r route[Q]) add(d *description, answer payload, body *payload) {
	failure := payload{
		"400: a mistake in the request. 401: no valid credentials. 403: forbidden. 413: too large. " +
			"422: too costly. 429: too many requests. 503: try again later.",
		map[string]media{jsonType: {d.documentOf(reflect.TypeFor[Failure]())}},
	}
	o := operation{
		ID: r.name, Summary: r.summary, RequestBody: body, Responses: map[string]payload{"200": answer, "default": failure},
	}
	types := map[string]*schema{
		"bool": {Type: "boolean"}, "int": {Type: "integer"}, "int64": {Type: "integer"},
		repeatedType: {Type: "array", Items: &schema{Type: "string"}},
	}
	r.bind(new(Q), new("")).VisitAll(func(f *pflag.Flag) {
		o.Parameters = append(o.Parameters,
			parameter{f.Name, "query", f.Usage, cmp.Or(types[f.Value.Type()], &schema{Type: "string"})})
	})
	d.Paths[Prefix+r.name] = map[string]operation{strings.ToLower(r.method): o}
}

var file = &schema{Type: "string", Format: "binary"}

func (r single[Q, A]) describe(d *description) {
	var body *payload
	if r.body != nil {
		files := &schema{Type: "array", Items: file}
		form := &schema{Type: "object", Properties: map[string]*schema{manifestField: files, baseField: files}}
		body = &payload{"Manifests in YAML or JSON. Those in base are taken as applied already.", map[string]media{
			"application/yaml":    {file},
			"multipart/form-data": {form},
		}}
	}
	answer := map[string]media{jsonType: {d.documentOf(reflect.TypeFor[A]())}}
	r.add(d, payload{"A document of kind " + r.kind, answer}, body)
}

func (r stream[Q, A]) describe(d *description) {
	text := "One document a line, of kind " + r.kind + " or Note. " +
		"The last is an End or an Error. Empty lines mean nothing."
	line := d.documentOf(reflect.TypeFor[A]())
	d.addFields(line, reflect.TypeFor[Failure]())
	r.add(d, payload{text, map[string]media{streamType: {line}}}, nil)
}

func (r download) describe(d *description) {
	r.add(d, payload{"A zip file", map[string]media{zipType: {file}}}, nil)
}

func (d *description) documentOf(value reflect.Type) *schema {
	s := &schema{Type: "object", Properties: map[string]*schema{}}
	d.addFields(s, reflect.TypeFor[document[struct{}]]())
	d.addFields(s, value)
	return s
}

// schemaOf gives each struct type an entry among the components.
func (d *description) schemaOf(t reflect.Type) *schema {
	switch t {
	case reflect.TypeFor[time.Time](), reflect.TypeFor[metav1.Time]():
		return &schema{Type: "string", Format: "date-time"}
	case reflect.TypeFor[jsontext.Value]():
		return &schema{}
	}
	switch t.Kind() {
	case reflect.Pointer:
		return d.schemaOf(t.Elem())
	case reflect.Slice:
		return &schema{Type: "array", Items: d.schemaOf(t.Elem())}
	case reflect.Map:
		return &schema{Type: "object", Values: d.schemaOf(t.Elem())}
	case reflect.String:
		return &schema{Type: "string"}
	case reflect.Bool:
		return &schema{Type: "boolean"}
	case reflect.Struct:
		name := t.String()
		if d.Components.Schemas[name] == nil {
			d.Components.Schemas[name] = &schema{Type: "object", Properties: map[string]*schema{}}
			d.addFields(d.Components.Schemas[name], t)
		}
		return &schema{Ref: "#/components/schemas/" + name}
	default:
		return &schema{Type: "integer"}
	}
}

// addFields adds those of a struct and then, unless those hide them, the fields of what it embeds.
func (d *description) addFields(to *schema, t reflect.Type) {
	var embedded []reflect.Type
	for f := range t.Fields() {
		switch name, _, _ := strings.Cut(f.Tag.Get("json"), ","); {
		case name == "-", !f.IsExported():
		case name == "" && f.Type.Kind() == reflect.Pointer:
			embedded = append(embedded, f.Type.Elem())
		case name == "":
			embedded = append(embedded, f.Type)
		case to.Properties[name] == nil:
			to.Properties[name] = d.schemaOf(f.Type)
		}
	}
	for _, inner := range embedded {
		d.addFields(to, inner)
	}
}
