package render

import (
	"cmp"
	_ "crypto/sha256" // A digest parses only if its algorithm is linked.
	_ "crypto/sha512"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/distribution/reference"

	"github.com/swell-io/swell/internal/model/api"
)

var (
	tagPattern    = regexp.MustCompile("^(?:" + reference.TagRegexp.String() + ")$")
	digestPattern = regexp.MustCompile("^(?:" + reference.DigestRegexp.String() + ")$")
)

func (d *draft) overrideImages(o api.ImageOverride) error {
	if o.Predicate != nil {
		return d.overrideImage(o.Predicate.Path, o)
	}
	for _, c := range d.containers() {
		if !c.usual && !c.hasImage {
			continue // A webhook or an operator may fill it in.
		}
		if err := d.overrideImage(c.pointer+"/image", o); err != nil {
			return err
		}
	}
	return nil
}

func (d *draft) overrideImage(pointer string, o api.ImageOverride) error {
	text, err := d.text(pointer)
	if err != nil {
		return err
	}
	img, ok := parseImage(text)
	if !ok {
		return fmt.Errorf("%q does not hold an image reference", pointer)
	}
	if err := img.change(o); err != nil {
		return fmt.Errorf("%q: %w", pointer, err)
	}
	return set(d, pointer, img.String())
}

// An image is a reference as it was written: no default registry or tag is filled in.
type image struct{ registry, repository, tag, digest string }

func parseImage(text string) (img image, ok bool) {
	ref, err := reference.Parse(text)
	named, ok := ref.(reference.Named)
	if err != nil || !ok {
		return image{}, false
	}
	img.repository = named.Name()
	host, rest, found := strings.Cut(named.Name(), "/")
	if found && (strings.ContainsAny(host, ".:") || host == "localhost") {
		img.registry, img.repository = host, rest
	}
	if tagged, ok := ref.(reference.Tagged); ok {
		img.tag = tagged.Tag()
	}
	if digested, ok := ref.(reference.Digested); ok {
		img.digest = digested.Digest().String()
	}
	return img, true
}

// change takes the tag and the digest as one component. Unlike Karmada, it keeps the digest of an image
// that has both when another component changes, and refuses a tag that is invalid.
func (img *image) change(o api.ImageOverride) error {
	version := cmp.Or(img.tag, img.digest)
	part := map[string]*string{"Registry": &img.registry, "Repository": &img.repository, "Tag": &version}[o.Component]
	if part == nil {
		return fmt.Errorf("the component %q is not Registry, Repository or Tag", o.Component)
	}
	switch o.Operator {
	case add:
		*part += o.Value
	case replace:
		*part = o.Value
	case remove:
		*part = ""
	default:
		return fmt.Errorf("the operator %q is not add, remove or replace", o.Operator)
	}
	switch {
	case part != &version:
	case o.Operator == remove || tagPattern.MatchString(version):
		img.tag, img.digest = version, ""
	case digestPattern.MatchString(version):
		img.tag, img.digest = "", version
	default:
		return errors.New("the result is neither a tag nor a digest")
	}
	return nil
}

func (img *image) String() string {
	text := img.repository
	if img.registry != "" {
		text = img.registry + "/" + text
	}
	if img.tag != "" {
		text += ":" + img.tag
	}
	if img.digest != "" {
		text += "@" + img.digest
	}
	return text
}
