-- first load (transactional: true)
DROP TABLE IF EXISTS [dbo].[__intact__stage__a88ccdc9fa4974fb];
DROP TABLE IF EXISTS [dbo].[__intact__stage__a88ccdc9fa4974fb_raw];
CREATE TABLE [dbo].[__intact__stage__a88ccdc9fa4974fb] (
  [id] bigint NOT NULL,
  [day] date NOT NULL,
  [note] nvarchar(max)
);
ALTER TABLE [dbo].[__intact__stage__a88ccdc9fa4974fb] ADD PRIMARY KEY ([id]);
EXEC sp_rename N'[dbo].[__intact__stage__a88ccdc9fa4974fb]', N'orders', 'OBJECT';

-- full_refresh (transactional: true)
TRUNCATE TABLE [dbo].[orders];
INSERT INTO [dbo].[orders] WITH (TABLOCK) ([id], [day], [note]) SELECT [id], [day], [note] FROM [dbo].[__intact__stage__a88ccdc9fa4974fb];

-- incremental_append (transactional: true)
UPDATE [dbo].[orders] SET [note] = __intact__other.[note] FROM [dbo].[__intact__stage__a88ccdc9fa4974fb] AS __intact__other WHERE [dbo].[orders].[id] = __intact__other.[id] AND [dbo].[orders].[day] = __intact__other.[day] AND NOT (HASHBYTES('SHA2_256', CONCAT(DATALENGTH(CONVERT(nvarchar(max), [dbo].[orders].[note]) COLLATE Latin1_General_100_BIN2), N':', CONVERT(nvarchar(max), [dbo].[orders].[note]) COLLATE Latin1_General_100_BIN2, N';')) = HASHBYTES('SHA2_256', CONCAT(DATALENGTH(CONVERT(nvarchar(max), __intact__other.[note]) COLLATE Latin1_General_100_BIN2), N':', CONVERT(nvarchar(max), __intact__other.[note]) COLLATE Latin1_General_100_BIN2, N';')));
INSERT INTO [dbo].[orders] ([id], [day], [note]) SELECT [id], [day], [note] FROM [dbo].[__intact__stage__a88ccdc9fa4974fb] WHERE NOT EXISTS (SELECT 1 FROM [dbo].[orders] AS __intact__other WHERE ([dbo].[__intact__stage__a88ccdc9fa4974fb].[id] = __intact__other.[id] AND [dbo].[__intact__stage__a88ccdc9fa4974fb].[day] = __intact__other.[day]));

-- incremental_merge (transactional: true)
DELETE FROM [dbo].[orders] WHERE EXISTS (SELECT 1 FROM (SELECT * FROM [dbo].[__intact__stage__a88ccdc9fa4974fb] WHERE [__intact__is_deleted] = 1) AS __intact__other WHERE [dbo].[orders].[id] = __intact__other.[id]);
UPDATE [dbo].[orders] SET [day] = __intact__other.[day], [note] = __intact__other.[note] FROM (SELECT * FROM [dbo].[__intact__stage__a88ccdc9fa4974fb] WHERE CASE WHEN [__intact__is_deleted] = 1 THEN 1 ELSE 0 END = 0) AS __intact__other WHERE [dbo].[orders].[id] = __intact__other.[id] AND NOT (HASHBYTES('SHA2_256', CONCAT(DATALENGTH(CONVERT(nvarchar(max), [dbo].[orders].[day]) COLLATE Latin1_General_100_BIN2), N':', CONVERT(nvarchar(max), [dbo].[orders].[day]) COLLATE Latin1_General_100_BIN2, N';') + CONCAT(DATALENGTH(CONVERT(nvarchar(max), [dbo].[orders].[note]) COLLATE Latin1_General_100_BIN2), N':', CONVERT(nvarchar(max), [dbo].[orders].[note]) COLLATE Latin1_General_100_BIN2, N';')) = HASHBYTES('SHA2_256', CONCAT(DATALENGTH(CONVERT(nvarchar(max), __intact__other.[day]) COLLATE Latin1_General_100_BIN2), N':', CONVERT(nvarchar(max), __intact__other.[day]) COLLATE Latin1_General_100_BIN2, N';') + CONCAT(DATALENGTH(CONVERT(nvarchar(max), __intact__other.[note]) COLLATE Latin1_General_100_BIN2), N':', CONVERT(nvarchar(max), __intact__other.[note]) COLLATE Latin1_General_100_BIN2, N';')));
INSERT INTO [dbo].[orders] ([id], [day], [note]) SELECT [id], [day], [note] FROM [dbo].[__intact__stage__a88ccdc9fa4974fb] WHERE (CASE WHEN [__intact__is_deleted] = 1 THEN 1 ELSE 0 END = 0 AND NOT EXISTS (SELECT 1 FROM [dbo].[orders] AS __intact__other WHERE [dbo].[__intact__stage__a88ccdc9fa4974fb].[id] = __intact__other.[id]));

-- replace (transactional: true)
DELETE FROM [dbo].[orders] WHERE (id > 7
);
INSERT INTO [dbo].[orders] ([id], [day], [note]) SELECT [id], [day], [note] FROM [dbo].[__intact__stage__a88ccdc9fa4974fb];

-- partition_replace (transactional: true)
DELETE FROM [dbo].[orders] WHERE ([day] >= CAST(N'2024-01-01' AS date) AND [day] <= CAST(N'2024-01-31' AS date));
INSERT INTO [dbo].[orders] ([id], [day], [note]) SELECT [id], [day], [note] FROM [dbo].[__intact__stage__a88ccdc9fa4974fb];

-- snapshot_diff (transactional: true)
UPDATE [dbo].[orders] SET [day] = __intact__other.[day], [note] = __intact__other.[note], [__intact__deleted_at] = __intact__other.[__intact__deleted_at] FROM [dbo].[__intact__stage__a88ccdc9fa4974fb] AS __intact__other WHERE [dbo].[orders].[id] = __intact__other.[id] AND NOT (HASHBYTES('SHA2_256', CONCAT(DATALENGTH(CONVERT(nvarchar(max), [dbo].[orders].[day]) COLLATE Latin1_General_100_BIN2), N':', CONVERT(nvarchar(max), [dbo].[orders].[day]) COLLATE Latin1_General_100_BIN2, N';') + CONCAT(DATALENGTH(CONVERT(nvarchar(max), [dbo].[orders].[note]) COLLATE Latin1_General_100_BIN2), N':', CONVERT(nvarchar(max), [dbo].[orders].[note]) COLLATE Latin1_General_100_BIN2, N';') + CONCAT(DATALENGTH(CONVERT(nvarchar(max), [dbo].[orders].[__intact__deleted_at]) COLLATE Latin1_General_100_BIN2), N':', CONVERT(nvarchar(max), [dbo].[orders].[__intact__deleted_at]) COLLATE Latin1_General_100_BIN2, N';')) = HASHBYTES('SHA2_256', CONCAT(DATALENGTH(CONVERT(nvarchar(max), __intact__other.[day]) COLLATE Latin1_General_100_BIN2), N':', CONVERT(nvarchar(max), __intact__other.[day]) COLLATE Latin1_General_100_BIN2, N';') + CONCAT(DATALENGTH(CONVERT(nvarchar(max), __intact__other.[note]) COLLATE Latin1_General_100_BIN2), N':', CONVERT(nvarchar(max), __intact__other.[note]) COLLATE Latin1_General_100_BIN2, N';') + CONCAT(DATALENGTH(CONVERT(nvarchar(max), __intact__other.[__intact__deleted_at]) COLLATE Latin1_General_100_BIN2), N':', CONVERT(nvarchar(max), __intact__other.[__intact__deleted_at]) COLLATE Latin1_General_100_BIN2, N';')));
INSERT INTO [dbo].[orders] ([id], [day], [note], [__intact__deleted_at]) SELECT [id], [day], [note], [__intact__deleted_at] FROM [dbo].[__intact__stage__a88ccdc9fa4974fb] WHERE NOT EXISTS (SELECT 1 FROM [dbo].[orders] AS __intact__other WHERE [dbo].[__intact__stage__a88ccdc9fa4974fb].[id] = __intact__other.[id]);
UPDATE [dbo].[orders] SET [__intact__deleted_at] = CAST(N'NOW+00:00' AS datetimeoffset(6)) WHERE ([__intact__deleted_at] IS NULL AND NOT EXISTS (SELECT 1 FROM [dbo].[__intact__stage__a88ccdc9fa4974fb] AS __intact__other WHERE [dbo].[orders].[id] = __intact__other.[id]));

-- snapshot_reconciliation (transactional: true)
DELETE FROM [dbo].[orders] WHERE NOT EXISTS (SELECT 1 FROM [dbo].[__intact__keys__a88ccdc9fa4974fb] AS __intact__other WHERE [dbo].[orders].[id] = __intact__other.[id]);
UPDATE [dbo].[orders] SET [day] = __intact__other.[day], [note] = __intact__other.[note] FROM [dbo].[__intact__stage__a88ccdc9fa4974fb] AS __intact__other WHERE [dbo].[orders].[id] = __intact__other.[id] AND NOT (HASHBYTES('SHA2_256', CONCAT(DATALENGTH(CONVERT(nvarchar(max), [dbo].[orders].[day]) COLLATE Latin1_General_100_BIN2), N':', CONVERT(nvarchar(max), [dbo].[orders].[day]) COLLATE Latin1_General_100_BIN2, N';') + CONCAT(DATALENGTH(CONVERT(nvarchar(max), [dbo].[orders].[note]) COLLATE Latin1_General_100_BIN2), N':', CONVERT(nvarchar(max), [dbo].[orders].[note]) COLLATE Latin1_General_100_BIN2, N';')) = HASHBYTES('SHA2_256', CONCAT(DATALENGTH(CONVERT(nvarchar(max), __intact__other.[day]) COLLATE Latin1_General_100_BIN2), N':', CONVERT(nvarchar(max), __intact__other.[day]) COLLATE Latin1_General_100_BIN2, N';') + CONCAT(DATALENGTH(CONVERT(nvarchar(max), __intact__other.[note]) COLLATE Latin1_General_100_BIN2), N':', CONVERT(nvarchar(max), __intact__other.[note]) COLLATE Latin1_General_100_BIN2, N';')));
INSERT INTO [dbo].[orders] ([id], [day], [note]) SELECT [id], [day], [note] FROM [dbo].[__intact__stage__a88ccdc9fa4974fb] WHERE NOT EXISTS (SELECT 1 FROM [dbo].[orders] AS __intact__other WHERE [dbo].[__intact__stage__a88ccdc9fa4974fb].[id] = __intact__other.[id]);

-- scd2 (transactional: true)
UPDATE [dbo].[orders] SET [__intact__valid_to] = CAST(N'NOW+00:00' AS datetimeoffset(6)), [__intact__is_current] = 0 WHERE ([__intact__is_current] = 1 AND (EXISTS (SELECT 1 FROM [dbo].[__intact__stage__a88ccdc9fa4974fb] AS __intact__other WHERE [dbo].[orders].[id] = __intact__other.[id]) AND NOT EXISTS (SELECT 1 FROM [dbo].[__intact__stage__a88ccdc9fa4974fb] AS __intact__other WHERE ([dbo].[orders].[id] = __intact__other.[id] AND HASHBYTES('SHA2_256', CONCAT(DATALENGTH(CONVERT(nvarchar(max), [dbo].[orders].[day]) COLLATE Latin1_General_100_BIN2), N':', CONVERT(nvarchar(max), [dbo].[orders].[day]) COLLATE Latin1_General_100_BIN2, N';') + CONCAT(DATALENGTH(CONVERT(nvarchar(max), [dbo].[orders].[note]) COLLATE Latin1_General_100_BIN2), N':', CONVERT(nvarchar(max), [dbo].[orders].[note]) COLLATE Latin1_General_100_BIN2, N';')) = HASHBYTES('SHA2_256', CONCAT(DATALENGTH(CONVERT(nvarchar(max), __intact__other.[day]) COLLATE Latin1_General_100_BIN2), N':', CONVERT(nvarchar(max), __intact__other.[day]) COLLATE Latin1_General_100_BIN2, N';') + CONCAT(DATALENGTH(CONVERT(nvarchar(max), __intact__other.[note]) COLLATE Latin1_General_100_BIN2), N':', CONVERT(nvarchar(max), __intact__other.[note]) COLLATE Latin1_General_100_BIN2, N';'))))));
UPDATE [dbo].[orders] SET [__intact__valid_to] = CAST(N'NOW+00:00' AS datetimeoffset(6)), [__intact__is_current] = 0 WHERE ([__intact__is_current] = 1 AND NOT EXISTS (SELECT 1 FROM [dbo].[__intact__stage__a88ccdc9fa4974fb] AS __intact__other WHERE [dbo].[orders].[id] = __intact__other.[id]));
INSERT INTO [dbo].[orders] ([id], [day], [note], [__intact__valid_from], [__intact__valid_to], [__intact__is_current]) SELECT [id], [day], [note], [__intact__valid_from], [__intact__valid_to], [__intact__is_current] FROM [dbo].[__intact__stage__a88ccdc9fa4974fb] WHERE NOT EXISTS (SELECT 1 FROM (SELECT * FROM [dbo].[orders] WHERE [__intact__is_current] = 1) AS __intact__other WHERE [dbo].[__intact__stage__a88ccdc9fa4974fb].[id] = __intact__other.[id]);

-- backfill (transactional: true)
DELETE FROM [dbo].[orders] WHERE ([day] >= CAST(N'2024-01-01' AS date) AND [day] <= CAST(N'2024-01-31' AS date));
INSERT INTO [dbo].[orders] ([id], [day], [note]) SELECT [id], [day], [note] FROM [dbo].[__intact__stage__a88ccdc9fa4974fb];

