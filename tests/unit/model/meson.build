model_sources = files(
  'model.c', 'calls_arenas.c', 'calls_objects.c', 'calls_pools.c',
  'ledger.c', 'ledger_cleanups.c', 'ledger_objects.c',
)
