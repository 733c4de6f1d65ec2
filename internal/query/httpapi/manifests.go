package httpapi

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/http"

	"github.com/swell-io/swell/internal/query"
	"github.com/swell-io/swell/internal/query/manifest"
)

// MaxBodyBytes is the size of the largest request for a plan.
const MaxBodyBytes = 4 << 20

// The fields of a plan's form. Each may be given several times.
const manifestField, baseField = "manifest", "base"

// readManifests takes a form with files, or else the body itself as one file.
func readManifests(w http.ResponseWriter, r *http.Request, into *query.PlanRequest) error {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, MaxBodyBytes))
	if err != nil {
		return BodyError(err)
	}
	texts := map[string][]manifest.Text{}
	mediaType, attributes, _ := mime.ParseMediaType(r.Header.Get("Content-Type")) // Without one, the body is a file.
	if mediaType == "multipart/form-data" {
		texts, err = readForm(multipart.NewReader(bytes.NewReader(body), attributes["boundary"]))
	} else if len(body) > 0 {
		texts[manifestField] = []manifest.Text{{Name: "the request's body", Content: bytes.NewReader(body)}}
	}
	if err != nil {
		return fmt.Errorf("the form cannot be read: %w", err)
	}
	if evicts := into.Lose != "" || into.Drain != ""; evicts == (texts[manifestField] != nil) {
		return errors.New("send manifests, or name a member to lose or to drain, and not both")
	}
	if into.Manifests, err = manifest.ReadTexts(texts[manifestField]); err != nil {
		return err
	}
	into.Base, err = manifest.ReadTexts(texts[baseField])
	return err
}

// BodyError says why a request's body could not be read.
func BodyError(err error) error {
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return fmt.Errorf("%w: the limit is %d MiB", ErrTooLarge, MaxBodyBytes>>20)
	}
	return fmt.Errorf("the request cannot be read: %w", err)
}

func readForm(form *multipart.Reader) (map[string][]manifest.Text, error) {
	texts := map[string][]manifest.Text{}
	for {
		part, err := form.NextPart()
		if err == io.EOF { //nolint:errorlint // A form that is cut short gives a wrapped EOF.
			return texts, nil
		} else if err != nil {
			return nil, err
		}
		field := part.FormName()
		if field != manifestField && field != baseField {
			return nil, fmt.Errorf("it has a field %q, and takes only %s and %s", field, manifestField, baseField)
		}
		content, err := io.ReadAll(part)
		if err != nil {
			return nil, err
		}
		text := manifest.Text{Name: cmp.Or(part.FileName(), field), Content: bytes.NewReader(content)}
		texts[field] = append(texts[field], text)
	}
}

// writeManifests returns a form for readManifests, and its content type.
func writeManifests(r query.PlanRequest) (*bytes.Buffer, string, error) {
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	for field, manifests := range map[string][]manifest.Manifest{manifestField: r.Manifests, baseField: r.Base} {
		for _, m := range manifests {
			part, _ := form.CreateFormFile(field, m.Source) // A buffer takes all.
			_, _ = part.Write(m.JSON)
		}
	}
	err := form.Close()
	if body.Len() > MaxBodyBytes {
		err = fmt.Errorf("%w: a console plans at most %d MiB of manifests at once", ErrTooLarge, MaxBodyBytes>>20)
	}
	return &body, form.FormDataContentType(), err
}
