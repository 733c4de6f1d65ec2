package main

import (
	"archive/tar"
	"context"
	"errors"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/validate"

	"github.com/swell-io/swell/integration/rig"
)

func programs(t *testing.T) (names []string) {
	t.Helper()
	folders, err := os.ReadDir("../../services")
	rig.Must(t, err)
	for _, folder := range folders {
		names = append(names, folder.Name())
	}
	return names
}

// smallJob has a line of text in each program's place.
func smallJob(t *testing.T) job {
	t.Helper()
	return job{
		root: "../..", out: t.TempDir(), version: "1.2.3", platforms: []string{"linux/amd64", "linux/arm64"},
		compile: func(_ context.Context, arch string) (string, error) {
			dir := t.TempDir()
			for _, program := range programs(t) {
				rig.Must(t, os.WriteFile(filepath.Join(dir, program), []byte(program+" for "+arch), 0o600))
			}
			return dir, nil
		},
	}
}

func TestPushGivesEachPlatformItsPrograms(t *testing.T) {
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	t.Setenv("HOME", t.TempDir())
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	j := smallJob(t)
	j.push = server.Listener.Addr().String() + "/team/swell:1.2.3"
	digest, err := j.run(t.Context())
	rig.Must(t, err)

	tag, err := name.NewTag(j.push)
	rig.Must(t, err)
	index, err := remote.Index(tag)
	rig.Must(t, err)
	rig.Must(t, validate.Index(index))
	pushed, err := index.Digest()
	rig.Must(t, err)
	rig.Must(t, rig.Want("the pushed digest", pushed, digest))
	for _, arch := range []string{"amd64", "arm64"} {
		image, err := remote.Image(tag, remote.WithPlatform(v1.Platform{OS: "linux", Architecture: arch}))
		rig.Must(t, err)
		files := map[string]string{}
		walk(t, image, func(header *tar.Header, content []byte) { files[header.Name] = string(content) })
		for _, program := range programs(t) {
			rig.Must(t, rig.Want("the program", files["usr/local/bin/"+program], program+" for "+arch))
		}
	}
}

func walk(t *testing.T, image v1.Image, visit func(*tar.Header, []byte)) {
	t.Helper()
	flat := mutate.Extract(image)
	defer flat.Close()
	for files := tar.NewReader(flat); ; {
		header, err := files.Next()
		if errors.Is(err, io.EOF) {
			return
		}
		rig.Must(t, err)
		content, err := io.ReadAll(files)
		rig.Must(t, err)
		visit(header, content)
	}
}

func TestTheSameProgramsGiveTheSameDigest(t *testing.T) {
	j := smallJob(t)
	first, err := j.run(t.Context())
	rig.Must(t, err)
	second, err := j.run(t.Context())
	rig.Must(t, err)
	rig.Must(t, rig.Want("the second digest", second, first))
	walk(t, readImage(t, j.out), func(header *tar.Header, _ []byte) {
		rig.Must(t, rig.Want("the time of "+header.Name, header.ModTime.Unix(), 0))
	})
}

func TestBadArgumentsAreRefusedBeforeCompiling(t *testing.T) {
	for want, spoil := range map[string]func(*job){
		"name the platforms":  func(j *job) { j.platforms = nil },
		"as linux/ARCH":       func(j *job) { j.platforms = []string{"darwin/arm64"} },
		"HOST/REPOSITORY:TAG": func(j *job) { j.push = "swell:1" },
		"something else":      func(j *job) { rig.Must(t, os.Mkdir(filepath.Join(j.out, "mine"), 0o700)) },
	} {
		j := smallJob(t)
		j.compile = nil
		spoil(&j)
		if _, err := j.run(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// readImage returns the first platform's image from an OCI layout.
func readImage(t *testing.T, dir string) v1.Image {
	t.Helper()
	first := func(index v1.ImageIndex, err error) (v1.ImageIndex, v1.Hash) {
		rig.Must(t, err)
		manifest, err := index.IndexManifest()
		rig.Must(t, err)
		return index, manifest.Manifests[0].Digest
	}
	index, digest := first(layout.ImageIndexFromPath(dir))
	index, digest = first(index.ImageIndex(digest))
	image, err := index.Image(digest)
	rig.Must(t, err)
	return image
}
