package admin

import (
	"context"
	"io"
	"path"
	"strconv"

	"github.com/cast-runtime/cast/agent"
	"github.com/cast-runtime/cast/control"
	"github.com/cast-runtime/cast/internal/access"
	"github.com/cast-runtime/cast/internal/jsonx"
)

func (d *Door) registerFiles(a *api) {
	named[fileView](a, "DefinitionFile")
	route(a, access.Read, "GET /admin/files", "listFiles", "List the definition's files", d.listFiles)
	route(a, access.Read, "GET /admin/files/{path...}", "getFile", "Read a file", d.getFile, produces(rawType))
	route(a, access.Admin, "PUT /admin/files/{path...}", "putFile", "Add or replace a file", d.putFile, accepts(rawType))
	route(a, access.Admin, "DELETE /admin/files/{path...}", "deleteFile", "Remove a file or a folder", d.deleteFile)
	route(a, access.Admin, "POST /admin/edit", "editAgent", "Write files and patch agent.yaml, as one change", d.editAgent)
	route(a, access.Admin, "POST /admin/import", "importAgent", "Replace the definition with a folder's tar.gz", d.importAgent, accepts(archiveType))
}

// At is embedded in the input of an operation that can read the past.
type At struct {
	Ref string `query:"at" doc:"A snapshot's id or name, a release's version, or a revision. The default is the head."`
}

// FilePath is embedded in the input of an operation on one file.
type FilePath struct {
	Path string `path:"path" doc:"From the top of the agent's folder. It may hold slashes."`
}

type fileView struct {
	Path       string `json:"path"`
	Size       int    `json:"size"`
	Executable bool   `json:"executable"`
}

func (d *Door) listFiles(ctx context.Context, in *struct {
	At
	Paging
}) (*answer[page[fileView]], error) {
	_, tree, err := d.Control.Tree(ctx, in.Ref)
	if err != nil {
		return nil, err
	}
	var files []fileView
	for _, name := range tree.Paths() {
		files = append(files, fileView{name, len(tree[name].Data), tree[name].Executable})
	}
	return pageOf(files, in.Paging, func(f fileView) string { return f.Path })
}

func (d *Door) getFile(ctx context.Context, in *struct {
	FilePath
	At
}) (*download, error) {
	revision, tree, err := d.Control.Tree(ctx, in.Ref)
	if err != nil {
		return nil, err
	}
	file, err := control.File(tree, in.Path)
	return d.bytes(rawType, path.Base(in.Path), revision, d.concealFile(ctx, file.Data)), err
}

func (d *Door) putFile(ctx context.Context, in *struct {
	FilePath
	Changing
	Upload
	Executable string `query:"executable" enum:"true,false" doc:"By default a file keeps its run bit, and a new one has it if it starts with #!."`
}) (*changed, error) {
	data, err := in.bytes()
	if err != nil {
		return nil, err
	}
	var executable *bool
	if value, err := strconv.ParseBool(in.Executable); err == nil {
		executable = &value
	}
	return d.apply(ctx, in.Changing, control.PutFile(in.Path, data, executable))
}

func (d *Door) deleteFile(ctx context.Context, in *struct {
	FilePath
	Changing
}) (*changed, error) {
	return d.apply(ctx, in.Changing, control.DeleteFile(in.Path))
}

type editRequest struct {
	Patch jsonx.Raw         `json:"patch,omitzero" doc:"A JSON merge patch of agent.yaml."`
	Files map[string]string `json:"files,omitzero" doc:"The text of each file to add or replace, by its path."`
}

func (d *Door) editAgent(ctx context.Context, in *struct {
	Changing
	Body editRequest
}) (*changed, error) {
	return d.apply(ctx, in.Changing, control.Revise(in.Body.Patch, in.Body.Files))
}

func (d *Door) importAgent(ctx context.Context, in *struct {
	Changing
	Upload
}) (*changed, error) {
	var tree agent.Tree
	err := in.stream(control.MaxArchive, func(archive io.Reader) (err error) {
		tree, err = agent.UnpackFolder(archive)
		return err
	})
	if err != nil {
		return nil, err
	}
	return d.apply(ctx, in.Changing, control.Replace(tree))
}
