package settings

import (
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/object"
	"github.com/swell-io/swell/internal/model/skip"
)

const maxWorkers = 10_000

// A value is a flag that checks what it is given, so that every source of a setting gets the same check.
type value struct {
	kind, text string
	set        func(string) error
}

func (v *value) Type() string   { return v.kind }
func (v *value) String() string { return v.text }

func (v *value) Set(text string) error {
	v.text = text
	return v.set(strings.TrimSpace(text))
}

func between[N ~int | ~int32](n *N, least, most N) pflag.Value {
	return &value{"int", strconv.Itoa(int(*n)), func(text string) error {
		parsed, err := strconv.ParseInt(text, 10, 32)
		*n = N(parsed)
		if err != nil || *n < least || *n > most {
			return fmt.Errorf("want a whole number from %d to %d", least, most)
		}
		return nil
	}}
}

func rate(qps *float32) pflag.Value {
	var initial string
	if *qps > 0 {
		initial = fmt.Sprint(*qps)
	}
	return &value{"float", initial, func(text string) error {
		parsed, err := strconv.ParseFloat(text, 32)
		if err != nil || math.IsNaN(parsed) || math.IsInf(parsed, 0) {
			return errors.New("want a number")
		}
		*qps = float32(max(parsed, 0)) // To client-go, too, a negative rate is no cap.
		return nil
	}}
}

func share(part *float64) pflag.Value {
	return &value{"share", fmt.Sprint(*part), func(text string) (err error) {
		number, percent := strings.CutSuffix(text, "%")
		*part, err = strconv.ParseFloat(number, 64)
		if percent {
			*part /= 100
		}
		if err != nil || math.IsNaN(*part) || *part < 0 || *part > 1 {
			return errors.New("want a share from 0 to 1, such as 0.2 or 20%")
		}
		return nil
	}}
}

func duration(d *time.Duration) pflag.Value {
	return &value{"duration", d.String(), func(text string) (err error) {
		*d, err = time.ParseDuration(text)
		if err != nil || *d < 0 {
			return errors.New("want a duration such as 90m or 72h")
		}
		return nil
	}}
}

func size(bytes *uint64) pflag.Value {
	initial := resource.NewQuantity(int64(min(*bytes, math.MaxInt64)), resource.BinarySI).String()
	return &value{"size", initial, func(text string) error {
		const least = 1 << 20
		q, err := resource.ParseQuantity(text)
		n := q.Value()
		if err != nil || n < 0 || n > 0 && n < least {
			return errors.New("want 0, or a size from 1Mi up, such as 500Mi or 8Gi")
		}
		*bytes = uint64(n)
		return nil
	}}
}

func checked(s *string, check func(string) error) pflag.Value {
	return &value{"string", *s, func(text string) error {
		*s = text
		return check(text)
	}}
}

func checkAddress(address string) error {
	if _, _, err := net.SplitHostPort(address); err != nil {
		return errors.New("want HOST:PORT or :PORT")
	}
	return nil
}

func level(l *slog.Level) pflag.Value {
	return &value{"level", "info", func(text string) error {
		if l.UnmarshalText([]byte(text)) != nil {
			return errors.New("want debug, info, warn or error")
		}
		return nil
	}}
}

func format(isJSON *bool) pflag.Value {
	return &value{"format", "text", func(text string) error {
		*isJSON = text == "json"
		if !*isJSON && text != "text" {
			return errors.New("want text or json")
		}
		return nil
	}}
}

func templateStatus(scaled *bool) pflag.Value {
	return &value{"mode", "sum", func(text string) error {
		*scaled = text == "scaled"
		if !*scaled && text != "sum" {
			return errors.New("want sum or scaled")
		}
		return nil
	}}
}

// The kinds of value that may be given several times, or as a list in a file.
const (
	kindPatterns = "patterns"
	kindAPIs     = "apis"
	kindWorkers  = "KIND=N"
	kindNames    = "names"
)

func names(all *[]string) pflag.Value {
	return &value{kindNames, "", func(text string) error {
		*all = append(*all, strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == ' ' })...)
		return nil
	}}
}

// dedicated reads --dedicated-kinds. An empty value gives an empty list, which unlike nil means "no kind".
func dedicated(kinds *[]object.Kind) pflag.Value {
	return &value{kindNames, "", func(text string) error {
		given, err := parseKinds(text)
		if i := slices.IndexFunc(given, api.IsInput); i >= 0 {
			return fmt.Errorf("every partition reads %v, so it cannot be dedicated", given[i])
		}
		*kinds = append(append([]object.Kind{}, *kinds...), given...)
		return err
	}}
}

// protected reads --protected-kinds. It replaces the default at its first use, and adds to the list after that.
func protected(all *[]string) pflag.Value {
	given := false
	return &value{kindNames, strings.Join(*all, ","), func(text string) error {
		if !given {
			given, *all = true, nil
		}
		kinds, err := parseKinds(text)
		for _, kind := range kinds {
			// A name that matches no kind would protect nothing, and nobody would notice.
			if full, short := protectedAliases[strings.ToLower(kind.String())]; short && full != kind.String() {
				return fmt.Errorf("write %v as %s", kind, full)
			}
			*all = append(*all, kind.String())
		}
		return err
	}}
}

var protectedAliases = map[string]string{
	"pvc": "PersistentVolumeClaim", "persistentvolumeclaim": "PersistentVolumeClaim",
	"pv": "PersistentVolume", "persistentvolume": "PersistentVolume", "statefulset": "StatefulSet.apps",
	"crd":                      "CustomResourceDefinition.apiextensions.k8s.io",
	"customresourcedefinition": "CustomResourceDefinition.apiextensions.k8s.io",
}

func parseKinds(text string) (kinds []object.Kind, err error) {
	var given []string
	_ = names(&given).Set(text) // It takes anything.
	for _, name := range given {
		kind := schema.ParseGroupKind(name)
		if !validKind.MatchString(strings.ToLower(kind.Kind)+strings.TrimPrefix(name, kind.Kind)) ||
			!unicode.IsUpper(rune(name[0])) {
			return nil, errors.New("want Kind.group, with the kind spelt as in manifests, " +
				"such as Deployment.apps or ConfigMap")
		}
		kinds = append(kinds, kind)
	}
	return kinds, nil
}

// patterns replaces the default at its first use, and adds to the list after that.
func patterns(all *[]string) pflag.Value {
	given := false
	return &value{kindPatterns, strings.Join(*all, ","), func(text string) error {
		if !given {
			given, *all = true, nil
		}
		// A pattern with a comma in it is quoted, as in Karmada.
		csv := pflag.NewFlagSet("", pflag.ContinueOnError)
		items := csv.StringSlice("items", nil, "")
		if err := csv.Lookup("items").Value.Set(text); err != nil {
			return err
		}
		for _, item := range *items {
			item = strings.TrimSpace(item)
			if item == "" {
				continue // It would match the cluster scope.
			}
			if _, err := regexp.Compile(item); err != nil {
				return err
			}
			*all = append(*all, item)
		}
		return nil
	}}
}

func skippedAPIs(all *skip.APIs) pflag.Value {
	return &value{kindAPIs, "", func(text string) error {
		more, err := skip.Parse(text)
		*all = append(*all, more...)
		return err
	}}
}

var validKind = regexp.MustCompile(`^[a-z][-a-z0-9]*(\.[-a-z0-9]+)*$`)

func workers(byKind map[string]int) pflag.Value {
	return &value{kindWorkers, "", func(text string) error {
		for item := range strings.SplitSeq(text, ",") {
			kind, count, _ := strings.Cut(item, "=")
			kind = strings.ToLower(strings.TrimSpace(kind))
			var n int
			if !validKind.MatchString(kind) || between(&n, 1, maxWorkers).Set(count) != nil {
				return fmt.Errorf("want Kind.group=N with N from 1 to %d, as in Deployment.apps=32", maxWorkers)
			}
			byKind[kind] = n
		}
		return nil
	}}
}
