package render_test

import (
	"encoding/json"
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/swell-io/swell/internal/engine/render"
	"github.com/swell-io/swell/internal/model/event"
	"github.com/swell-io/swell/internal/model/object"
)

func quoted(text string) string {
	raw, _ := json.Marshal(text) // A string always encodes.
	return string(raw)
}

func configMapWith(text string) string {
	return `{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"c"},"data":{"key":` + quoted(text) + `}}`
}

func podWith(containers int) string {
	return `{"apiVersion":"v1","kind":"Pod","metadata":{"name":"p"},"spec":{"containers":[` +
		repeated(`{"name":"app","image":"app"}`, containers) + `]}}`
}

func repeated(entry string, n int) string { return strings.Repeat(entry+",", n-1) + entry }

func nested(depth int, inner string) string {
	return strings.Repeat(`{"a":`, depth) + inner + strings.Repeat("}", depth)
}

const editYAML = `{"fieldOverrider":[{"fieldPath":"/data/key","yaml":[{"subPath":"/new","operator":"add","value":1}]}]}`

// renderTimes applies one rule so many times. Both arguments are JSON.
func renderTimes(template, overriders string, times int) ([]byte, error) {
	meta := &object.Meta{Ref: &object.Ref{Kind: "OverridePolicy", Namespace: "shop", Name: "o"}}
	p := render.ParsePolicy(meta, []byte(`{"metadata":{"resourceVersion":"1"},"spec":{"overriders":`+overriders+`}}`))
	spec := &event.RenderSpec{Overrides: []*event.Override{{Rules: make([]uint32, times)}}}
	return render.Object([]byte(template), spec, []*render.Policy{p})
}

func laughs(anchor, level string) string {
	var text strings.Builder
	text.WriteString("l0: &l0 " + anchor + "\n")
	for i := range 30 {
		fmt.Fprintf(&text, "l%d: &l%[1]d "+level+"\n", i+1, repeated(fmt.Sprint("*l", i), 9))
	}
	return text.String()
}

func TestARenderingStopsAtItsLimits(t *testing.T) {
	const (
		size, work      = "limit of 3 MiB", "limit of 256 MiB"
		expanded, depth = "limit of 8 MiB", "limit of 200 levels"
	)
	long := strings.Repeat("x", 200_000)
	for name, c := range map[string]struct {
		template, overriders string
		times                int
		want                 string
	}{
		"aliases": {
			configMapWith("a: &a " + long + "\nb: [" + repeated("*a", 20_000) + "]"), editYAML, 1, expanded,
		},
		"nested aliases":   {configMapWith(laughs("x", "[%s]")), editYAML, 1, expanded},
		"merge keys":       {configMapWith(laughs("{a: b}", "{<<: [%s]}")), editYAML, 1, expanded},
		"an endless alias": {configMapWith("a: &a [*a]"), editYAML, 1, expanded},
		"a later document": {configMapWith("a: 1\n---\n" + laughs("x", "[%s]")), editYAML, 1, expanded},
		"a tag's prefix": {
			configMapWith("%TAG !e! " + long + "\n---\na: [" + repeated("!e!a b", 20_000) + "]"), editYAML, 1, expanded,
		},
		"deep YAML":    {configMapWith(nested(5000, "1")), editYAML, 1, depth},
		"deep aliases": {configMapWith("a: &a " + nested(150, "1") + "\nb: " + nested(150, " *a")), editYAML, 1, depth},
		"a deep value": {configMapWith("a: 1"), strings.Replace(editYAML, ":1", ":"+nested(5000, "1"), 1), 1, depth},
		"indentation": {
			configMapWith(strings.Repeat(" ", 500_000) + "a: 1"),
			strings.Replace(editYAML, ":1", ":["+repeated("1", 20_000)+"]", 1), 1, size,
		},
		"aliases that are written out": {
			configMapWith("new: &a " + long + "\nb: [" + repeated("*a", 30) + "]"), editYAML, 1, size,
		},
		"many YAML operations": {
			configMapWith("a: &a [" + repeated("1", 1000) + "]\nb: [" + repeated("*a", 200) + "]"),
			`{"fieldOverrider":[{"fieldPath":"/data/key","yaml":[` +
				repeated(`{"subPath":"/new","operator":"add","value":1}`, 1000) + `]}]}`, 1, work,
		},
		"deep parents": {
			podWith(1), `{"plaintext":[{"operator":"add","value":1,"path":"` + strings.Repeat("/a", 5000) + `"}]}`, 1, depth,
		},
		"a deep path": {
			configMapWith(nested(5000, quoted(long))),
			`{"fieldOverrider":[{"fieldPath":"/data/key","json":[{"operator":"remove","subPath":"` +
				strings.Repeat("/a", 5000) + `"}]}]}`, 1, work,
		},
		"images": {
			podWith(5000),
			`{"imageOverrider":[{"component":"Registry","operator":"add","value":"` + long + long + long + `"}]}`,
			1, size,
		},
		"arguments": {
			podWith(5000), `{"argsOverrider":[{"containerName":"app","operator":"add","value":[` +
				repeated(quoted(long), 4) + `]}]}`, 1, size,
		},
		"many rules": {
			podWith(1),
			`{"plaintext":[{"path":"/spec/containers/-","operator":"add","value":` + quoted(long+long+long) + `}]}`,
			256, size,
		},
		"many containers": {
			podWith(20_000), `{"commandOverrider":[{"containerName":"app","operator":"remove"}]}`, 256, work,
		},
		"many labels": {
			configMapWith(strings.Repeat(",", 500_000)),
			`{"labelsOverrider":[{"operator":"add","value":{"a":"b"}}]}`, 256, work,
		},
		"a large template": {configMapWith(strings.Repeat(long, 16)), `{}`, 0, size},
	} {
		t.Run(name, func(t *testing.T) {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			_, err := renderTimes(c.template, c.overriders, c.times)
			runtime.ReadMemStats(&after)
			wantError(t, err, c.want)
			if spent := (after.TotalAlloc - before.TotalAlloc) >> 20; spent > 1024 {
				t.Errorf("it allocated %d MiB, garbage included", spent)
			}
		})
	}
}

func TestLargeObjectsWithinTheLimitsAreRendered(t *testing.T) {
	var settings strings.Builder
	for i := 0; settings.Len() < 900<<10; i++ {
		fmt.Fprintf(&settings, "service%d:\n  host: a.example.com\n", i)
	}
	for name, c := range map[string]struct{ text, overriders, want string }{
		"YAML":    {settings.String(), editYAML, `  host: a.example.com\nnew: 1\n"`},
		"aliases": {"a: &a {b: c}\nd: {<<: *a}", editYAML, `"key":"a: &a {b: c}\nd: {<<: *a}\nnew: 1"`},
		"HTML": {
			strings.Repeat("<", 1<<20), `{"labelsOverrider":[{"operator":"add","value":{"a":"b"}}]}`, `"key":"<<<`,
		},
	} {
		doc, err := renderTimes(configMapWith(c.text), c.overriders, 1)
		if err != nil || !strings.Contains(string(doc), c.want) {
			t.Errorf("%s: got %.100s, %v", name, doc, err)
		}
	}
}

func checkRendering(t *testing.T, template, overriders string, times uint8) {
	t.Helper()
	doc, err := renderTimes(template, overriders, int(times))
	if err == nil && (len(doc) > render.MaxSize || !json.Valid(doc)) {
		t.Errorf("the copy has %d bytes: %.200s", len(doc), doc)
	}
	again, errAgain := renderTimes(template, overriders, int(times))
	if string(again) != string(doc) || fmt.Sprint(errAgain) != fmt.Sprint(err) {
		t.Errorf("it gave %.200s, %v and then %.200s, %v", doc, err, again, errAgain)
	}
}

func FuzzOverriders(f *testing.F) {
	f.Add(podWith(3), `{"imageOverrider":[{"component":"Repository","operator":"add","value":"a"}],`+
		`"argsOverrider":[{"containerName":"app","operator":"add","value":["a"]}]}`, uint8(9))
	f.Add(podWith(1), `{"labelsOverrider":[{"operator":"add","value":{"a":"b"}}],`+
		`"plaintext":[{"path":"/spec/containers/0","operator":"add","value":{"a":[1]}}]}`, uint8(3))
	f.Add(configMapWith(`{"a":[1]}`),
		`{"fieldOverrider":[{"fieldPath":"/data/key","json":[{"subPath":"/a/-","operator":"add","value":"<"}]}]}`,
		uint8(2))
	f.Add(configMapWith("a: &a [1]\nb: *a"), editYAML, uint8(2))
	f.Fuzz(checkRendering)
}

// FuzzYAMLField repeats two parts of the text, since only a long one can expand much.
func FuzzYAMLField(f *testing.F) {
	f.Add("a: &a ", "xxxxxxxxxxxxxxxx", "\nb: [", "*a,", "]", uint16(20_000))
	f.Add("%TAG !e! ", "xxxxxxxxxxxxxxxx", "\n---\na: [", "!e!a b,", "]", uint16(20_000))
	f.Add("a: ", "[", "b c", "]", "", uint16(100))
	f.Add(laughs("{a: b}", "{<<: [%s]}"), "", "", "", "", uint16(0))
	f.Add("a: &a !!binary ", "eHh4", "\nb:\n", "- *a\n", "", uint16(3))
	f.Fuzz(func(t *testing.T, head, first, middle, second, tail string, n uint16) {
		if (len(first)+len(second))*int(n) > 1<<20 {
			t.Skip("the hub stores no such ConfigMap")
		}
		text := head + strings.Repeat(first, int(n)) + middle + strings.Repeat(second, int(n)) + tail
		doc, err := renderTimes(configMapWith(text), editYAML, 1)
		if err == nil && (len(doc) > render.MaxSize || !json.Valid(doc)) {
			t.Errorf("the copy has %d bytes: %.200s", len(doc), doc)
		}
	})
}
