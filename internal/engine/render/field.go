package render

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/swell-io/swell/internal/model/api"
	"github.com/swell-io/swell/internal/model/docpatch"
)

// overrideField patches the JSON or YAML document in a string, and leaves the rest of its text as it was written.
func (d *draft) overrideField(o api.FieldOverride) error {
	text, err := d.text(o.FieldPath)
	if err != nil {
		return err
	}
	if d.reformatting != nil {
		text, err = d.reformatField(o, text)
	} else {
		text, err = d.patchField(o, text)
	}
	if err != nil {
		return err
	}
	return set(d, o.FieldPath, text)
}

func (d *draft) patchField(o api.FieldOverride, text string) (string, error) {
	format, parse, patches := "JSON", docpatch.ParseJSON, o.JSON
	if len(o.YAML) > 0 {
		format, parse, patches = "YAML", docpatch.ParseYAML, o.YAML
	}
	doc, err := parse(text)
	if err == nil {
		text, err = d.patchDocument(doc, text, patches)
	}
	switch {
	case errors.Is(err, docpatch.ErrSyntax):
		return "", fmt.Errorf("%q does not hold %s", o.FieldPath, format)
	case errors.Is(err, docpatch.ErrScalar):
		return "", fmt.Errorf("%q holds neither a map nor a list", o.FieldPath)
	case errors.Is(err, docpatch.ErrTooLarge):
		return "", errTooLarge
	case err != nil:
		return "", fmt.Errorf("in %q: %w", o.FieldPath, err)
	}
	return text, nil
}

// patchDocument pays for parsing YAML only afterwards, when its size is known. The limits of that size bound the debt.
func (d *draft) patchDocument(doc *docpatch.Document, text string, patches []api.DocumentPatch) (string, error) {
	if err := d.spend(yamlWork * int64(doc.Size())); err != nil {
		return "", err
	}
	raw := []byte(text)
	for _, p := range patches {
		// An operation walks YAML, which is parsed already, at most once. It parses JSON anew at each level.
		err := d.spend(int64(doc.Size()))
		if doc.Size() == 0 {
			err = d.spendOn(raw, 1+strings.Count(p.SubPath, "/"))
		}
		err = cmp.Or(err, d.spendOn(p.Value.Raw, 1), checkOperation(p.Operator, p.SubPath))
		if err != nil {
			return "", err
		}
		if err := doc.Apply(docpatch.Operator(p.Operator), p.SubPath, p.Value.Raw); err != nil {
			return "", fmt.Errorf("cannot %s %q: %w", p.Operator, p.SubPath, err)
		}
	}
	text, err := doc.Text(MaxSize)
	return text, cmp.Or(err, d.spend(yamlWork*int64(doc.Size())))
}
