package mongodb

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/fault"
)

// sampled is how many documents at each end of a collection propose its columns.
const sampled = 1000

type source struct {
	*server
	mutex sync.Mutex
	known map[connector.TableName]*knowledge
}

// knowledge is what has been learnt of a collection's documents.
type knowledge struct {
	sync.Mutex
	survey *survey
	// misled counts the reads that have met a document which the columns had no place for.
	misled int
}

var _ connector.Inferrer = (*source)(nil)

func openSource(ctx context.Context, config connector.Config) (connector.Source, error) {
	s, err := open(ctx, config)
	if err != nil {
		return nil, err
	}
	return &source{server: s, known: map[connector.TableName]*knowledge{}}, nil
}

func (s *source) Tables(ctx context.Context) (all []connector.Listing, err error) {
	specs, err := s.client.Database(s.database).ListCollectionSpecifications(ctx, bson.D{})
	for _, spec := range specs {
		if !strings.HasPrefix(spec.Name, connector.OwnPrefix) && !strings.HasPrefix(spec.Name, "system.") {
			all = append(all, connector.Listing{Name: connector.TableName{Name: spec.Name}, Schema: s.database, OnlyByName: spec.Type == "view"})
		}
	}
	slices.SortFunc(all, func(a, b connector.Listing) int { return strings.Compare(a.Name.Name, b.Name.Name) })
	return all, explain(ctx, err)
}

func (s *source) knowledgeOf(name connector.TableName) *knowledge {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.known[name] == nil {
		s.known[name] = &knowledge{}
	}
	return s.known[name]
}

// batchDocuments keeps a reply of usual documents in the processor's cache. The server caps it at 16 MB.
const batchDocuments = 4000

func (s *source) survey(ctx context.Context, name connector.TableName, k *knowledge, all bool) (*survey, error) {
	if k.survey != nil && (k.survey.complete || !all) {
		return k.survey, nil
	}
	found := &survey{byName: map[string]*field{}}
	look := func(how *options.FindOptionsBuilder) error {
		cursor, err := s.collection(name).Find(ctx, bson.D{}, how.SetBatchSize(batchDocuments))
		return each(ctx, cursor, err, found.observe)
	}
	first := options.Find()
	if !all {
		first.SetLimit(sampled)
	}
	err := look(first)
	if found.complete = all || found.documents < sampled; err == nil && !found.complete {
		err = look(options.Find().SetLimit(sampled).SetSort(bson.D{{Key: idField, Value: -1}}))
	}
	if err == nil {
		k.survey = found
	}
	return found, err
}

func (s *source) shape(ctx context.Context, selection connector.Selection) (sh shape, spec *mongo.CollectionSpecification, err error) {
	if selection.Query != "" {
		return sh, nil, fault.Refuse("MongoDB takes no SQL").Fix(`Filter with where, such as {"status": "paid"}, or name a view of a pipeline.`)
	}
	if spec, err = s.specification(ctx, selection.Table); spec == nil {
		return sh, nil, cmp.Or(err, connector.NoSuchTable(ctx, s, selection.Table))
	}
	k := s.knowledgeOf(selection.Table)
	k.Lock()
	defer k.Unlock()
	l, err := s.layoutOf(ctx, selection.Table, spec)
	if err != nil {
		return sh, nil, err
	}
	_, whole := selection.Declared[connector.WholeJSON]
	if wroteWhole := len(l.Columns) == 1 && l.Columns[0].Name == connector.WholeJSON; whole || wroteWhole {
		return wholeShape(wroteWhole && l.Key == nil && !l.ForeignIDs), spec, nil
	}
	if len(l.Columns) > 0 && k.misled == 0 {
		if sh, err = l.shape(); err == nil && sh.ownID && l.ForeignIDs {
			err = s.addID(ctx, selection, k, &sh)
		}
		return sh, spec, err
	}
	found, err := s.survey(ctx, selection.Table, k, selection.Thorough || k.misled > 0)
	if err == nil && len(found.fields) == 0 {
		err = fault.Refuse("the collection %s %w", selection.Table, connector.ErrNoColumns).Fix("Leave it out with --exclude-tables, or run again once it has a document.")
	}
	if err != nil {
		return sh, nil, err
	}
	if sh = found.shape(selection.Declared); spec.Type != "collection" {
		sh.key = nil
	}
	return sh, spec, nil
}

// addID makes _id the first column, with the type that its values show.
func (s *source) addID(ctx context.Context, selection connector.Selection, k *knowledge, sh *shape) error {
	found, err := s.survey(ctx, selection.Table, k, selection.Thorough)
	if err != nil {
		return err
	}
	seen := found.shape(selection.Declared)
	if at := seen.columns.Index(idField); at >= 0 {
		*sh = shape{columns: slices.Insert(sh.columns, 0, seen.columns[at]), takes: slices.Insert(sh.takes, 0, seen.takes[at]), key: seen.key}
	}
	return nil
}

func (s *source) Describe(ctx context.Context, selection connector.Selection) (connector.SourceTable, error) {
	filter, err := parseFilter(selection.Where)
	if err != nil {
		return connector.SourceTable{}, err
	}
	sh, spec, err := s.shape(ctx, selection)
	if err != nil {
		return connector.SourceTable{}, err
	}
	table := connector.SourceTable{Name: selection.Table, Columns: sh.columns, Key: sh.key, Location: s.location(selection.Table, spec), Rows: -1, Bytes: -1}
	if !s.snapshots {
		table.Notes = []string{"documents are read as they are when they are reached, each once; one point in time takes a replica set, with " + pointInTime + " on"}
	}
	if selection.Where != "" {
		explanation := bson.D{{Key: "explain", Value: bson.D{{Key: "find", Value: selection.Table.Name}, {Key: "filter", Value: filter}}}, {Key: "verbosity", Value: "queryPlanner"}}
		if err := explain(ctx, s.db(selection.Table).RunCommand(ctx, explanation).Err()); err != nil && !fault.IsTransient(err) {
			return table, fault.Refuse("cannot read %s: %w", selection.Subject(), err)
		}
	}
	if spec.Type != "collection" {
		table.Serial = "a view or time series has no index to divide it by"
		return table, nil
	}
	table.Rows, err = s.collection(selection.Table).EstimatedDocumentCount(ctx)
	return table, explain(ctx, err)
}

func (s *source) Infer(ctx context.Context, name connector.TableName) (connector.Inference, error) {
	k := s.knowledgeOf(name)
	k.Lock()
	defer k.Unlock()
	found, err := s.survey(ctx, name, k, true)
	if err != nil {
		return connector.Inference{}, err
	}
	inference := connector.Inference{Layout: "BSON documents", Rows: found.documents, Columns: found.shape(nil).columns}
	for _, f := range found.fields {
		evidence := f.evidence
		if _, _, mixed := f.typeOf(); mixed {
			evidence.Note = fmt.Sprintf("it has values of %d BSON types, so it is JSON", len(evidence.Examples))
		}
		inference.Evidence = append(inference.Evidence, evidence)
	}
	return inference, nil
}

func (s *source) Diagnose(ctx context.Context, tables []connector.TableName) []connector.Finding {
	how := map[bool]string{true: "in parallel, at one point in time", false: "in parallel, each document as it is when it is reached"}[s.snapshots]
	return append(s.diagnose(ctx), connector.ReadFindings(ctx, s, tables, how)...)
}
