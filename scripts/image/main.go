// Image builds Swell's container image without a container engine or a base image, and can push it:
//
//	go run ./scripts/image -version 0.2.0 -push registry.example.com/swell:0.2.0 linux/amd64 linux/arm64
//
// Run it from the repository's root. The same source, version and Go toolchain give the same digest.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
)

// A job is one run's settings.
type job struct {
	// root is the repository's folder, and out the folder that gets the OCI layout.
	root, out     string
	version, push string
	platforms     []string
	// compile returns a folder with the programs for an architecture.
	compile func(ctx context.Context, arch string) (dir string, err error)
}

func main() {
	j := job{root: "."}
	flag.StringVar(&j.out, "o", "dist/image", "the `folder` for the image, as an OCI layout")
	flag.StringVar(&j.version, "version", "unknown", "the version, for the image's label")
	flag.StringVar(&j.push, "push", "", "also push to this `REPOSITORY:TAG`, with the credentials of docker login")
	ldflags := flag.String("ldflags", "", "further flags for the linker")
	flag.Parse()
	j.platforms = flag.Args()
	j.compile = func(ctx context.Context, arch string) (string, error) { return compile(ctx, arch, *ldflags) }

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	digest, err := j.run(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "image:", err)
		os.Exit(1)
	}
	fmt.Println("wrote", j.out, digest)
	if j.push != "" {
		fmt.Printf("pushed %s@%s\n", j.push, digest)
	}
}

// compile leaves the checkout's path and git's state out of the programs, so that every checkout gives the same bytes.
func compile(ctx context.Context, arch, ldflags string) (string, error) {
	dir := "bin/linux-" + arch + "/"
	cmd := exec.CommandContext(ctx, "go", "build", "-trimpath", "-buildvcs=false", "-ldflags", "-s -w "+ldflags,
		"-o", dir, "./services/...")
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS=linux", "GOARCH="+arch)
	cmd.Stderr = os.Stderr
	return dir, cmd.Run()
}

var platformPattern = regexp.MustCompile(`^linux/([a-z0-9]+)$`)

// run returns the digest of the index that lists each platform's image.
func (j job) run(ctx context.Context) (digest v1.Hash, err error) {
	// Compiling takes minutes, so the arguments are checked first.
	arches, tag, err := j.check()
	if err != nil {
		return digest, err
	}
	var index v1.ImageIndex = empty.Index
	for _, arch := range arches {
		dir, err := j.compile(ctx, arch)
		if err != nil {
			return digest, fmt.Errorf("compiling for %s: %w", arch, err)
		}
		image, err := j.image(arch, dir)
		if err != nil {
			return digest, err
		}
		platform := v1.Descriptor{Platform: &v1.Platform{OS: "linux", Architecture: arch}}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: image, Descriptor: platform})
	}
	if err := j.write(index); err != nil {
		return digest, fmt.Errorf("writing %s: %w", j.out, err)
	}
	if j.push != "" {
		credentials := remote.WithAuthFromKeychain(authn.DefaultKeychain)
		if err := remote.WriteIndex(tag, index, remote.WithContext(ctx), credentials); err != nil {
			return digest, fmt.Errorf("pushing: %w", err)
		}
	}
	return index.Digest()
}

func (j job) check() (arches []string, tag name.Tag, err error) {
	if len(j.platforms) == 0 {
		return nil, tag, errors.New("name the platforms, such as linux/amd64 linux/arm64")
	}
	for _, platform := range j.platforms {
		match := platformPattern.FindStringSubmatch(platform)
		if match == nil {
			return nil, tag, fmt.Errorf("write the platform %q as linux/ARCH", platform)
		}
		arches = append(arches, match[1])
	}
	// write replaces the folder.
	entries, _ := os.ReadDir(j.out)
	if _, err := os.Stat(filepath.Join(j.out, "oci-layout")); err != nil && len(entries) > 0 {
		return nil, tag, fmt.Errorf("%s holds something else than an image", j.out)
	}
	if j.push == "" {
		return arches, tag, nil
	}
	// Strictly, so that a name without a host does not go to a public registry.
	tag, err = name.NewTag(j.push, name.StrictValidation)
	if err != nil {
		return nil, tag, fmt.Errorf("write the target %q as HOST/REPOSITORY:TAG: %w", j.push, err)
	}
	return arches, tag, nil
}

func (j job) write(index v1.ImageIndex) error {
	if err := os.RemoveAll(j.out); err != nil {
		return err
	}
	folder, err := layout.Write(j.out, empty.Index)
	if err != nil {
		return err
	}
	tag := map[string]string{"org.opencontainers.image.ref.name": j.version}
	return folder.AppendIndex(index, layout.WithAnnotations(tag))
}
