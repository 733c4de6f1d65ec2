package httpapi

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/swell-io/swell/internal/model/health"
	"github.com/swell-io/swell/internal/query"
)

// params are a route's URL parameters. A flag set parses, prints and describes them.
// Each method keeps the value that its field has, since a client binds a request that is filled already.
type params struct{ *pflag.FlagSet }

// defaultNamespace is a parameter of every route. See query.Service.WithNamespace.
const defaultNamespace = "defaultNamespace"

func (r route[Q]) bind(q *Q, namespace *string) params {
	f := params{pflag.NewFlagSet(r.name, pflag.ContinueOnError)}
	f.SortFlags = false
	r.params(f, q)
	f.text(namespace, defaultNamespace,
		"The caller's own namespace. It is the default one, and stands in for all if the caller may not see them all")
	return f
}

// decode refuses an unknown parameter, since a misspelt filter would silently widen the answer.
func (f params) decode(rawQuery string) error {
	values, err := url.ParseQuery(rawQuery)
	if err != nil {
		return fmt.Errorf("the URL's parameters cannot be read: %w", err)
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		flag := f.Lookup(name)
		switch {
		case flag == nil:
			return fmt.Errorf("there is no parameter %q: %sopenapi.json lists them", name, Prefix)
		case len(values[name]) > 1 && flag.Value.Type() != repeatedType:
			return fmt.Errorf("the parameter %s is given more than once", name)
		}
		for _, value := range values[name] {
			if err := flag.Value.Set(value); err != nil {
				return fmt.Errorf("the parameter %s cannot be %q: %w", name, value, err)
			}
		}
	}
	return nil
}

// encode leaves out the zero values.
func (f params) encode() string {
	values, zero := url.Values{}, map[string]string{"bool": "false", "int": "0", "duration": "0s"}
	f.VisitAll(func(flag *pflag.Flag) {
		switch value := flag.Value.(type) {
		case interface{ all() []string }:
			values[flag.Name] = value.all()
		case utcMoment:
			if !value.IsZero() {
				values.Set(flag.Name, value.Portable())
			}
		default:
			if value.String() != zero[value.Type()] {
				values.Set(flag.Name, value.String())
			}
		}
	})
	return values.Encode()
}

func (f params) text(field *string, name, usage string) { f.StringVar(field, name, *field, usage) }

func (f params) flag(field *bool, name, usage string) { f.BoolVar(field, name, *field, usage) }

func (f params) texts(field *[]string, name, usage string) {
	f.Var(repeated[string]{field}, name, usage)
}

func (f params) limit(field *int, usage string) { f.IntVar(field, "limit", *field, usage) }

func (f params) moment(field *query.Moment, name, usage string) {
	f.Var(utcMoment{field}, name, usage+": "+query.MomentForms+". A time without a zone is in UTC")
}

// A utcMoment does not depend on the server's time zone.
type utcMoment struct{ *query.Moment }

func (m utcMoment) Set(text string) (err error) {
	*m.Moment, err = query.ParseMoment(text, time.UTC)
	return err
}

func (f params) at(field *query.Moment) { f.moment(field, "at", "Answer as it was") }

func (f params) window(w *query.Window) {
	f.moment(&w.From, "from", "Where to begin")
	f.moment(&w.Until, "until", "Where to end")
}

func (f params) namespace(field *string, without string) {
	f.text(field, "namespace", "The namespace; without it, "+without)
}

func (f params) kind(field *string) { f.text(field, "kind", "A kind, by any name that kubectl takes") }

func (f params) labels(field *string) { f.text(field, "labels", "A Kubernetes label selector") }

func (f params) cluster(field *string) { f.text(field, "cluster", "Only this member") }

func (f params) health(field *[]string) {
	f.texts(field, "health", "Only what has these levels: "+strings.Join(health.Words(), ", "))
}

func (f params) object(ref *query.ObjectRef) {
	f.kind(&ref.Kind)
	f.text(&ref.Name, "name", "The object's name")
	f.namespace(&ref.Namespace, "the default one")
}

// A repeated is a parameter that may be given several times.
type repeated[T ~string] struct{ field *[]T }

const repeatedType = "repeated"

func (repeated[T]) Type() string { return repeatedType }

func (r repeated[T]) String() string { return strings.Join(r.all(), ",") }

func (r repeated[T]) Set(text string) error {
	*r.field = append(*r.field, T(text))
	return nil
}

func (r repeated[T]) all() (texts []string) {
	for _, value := range *r.field {
		texts = append(texts, string(value))
	}
	return texts
}

// An optional is a number of which zero is a value too.
type optional struct{ field **int64 }

func (optional) Type() string { return "int64" }

func (o optional) String() string {
	if *o.field == nil {
		return ""
	}
	return strconv.FormatInt(**o.field, 10)
}

func (o optional) Set(text string) error {
	n, err := strconv.ParseInt(text, 10, 64)
	*o.field = &n
	return err
}
