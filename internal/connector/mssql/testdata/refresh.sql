ALTER TABLE [dbo].[lines] NOCHECK CONSTRAINT [fk]
DELETE FROM [dbo].[a]]b] WITH (TABLOCKX)
ALTER TABLE [dbo].[a]]b] DROP CONSTRAINT [pk]
ALTER TABLE [dbo].[a]]b] ALTER COLUMN [id] bigint NOT NULL
ALTER TABLE [dbo].[a]]b] ADD CONSTRAINT [pk] PRIMARY KEY CLUSTERED ([id])
SET IDENTITY_INSERT [dbo].[a]]b] ON;
INSERT INTO [dbo].[a]]b] WITH (TABLOCK) ([id]) SELECT [id] FROM [dbo].[staged];
SET IDENTITY_INSERT [dbo].[a]]b] OFF
IF (SELECT count_big(*) FROM [dbo].[a]]b]) <> (SELECT count_big(*) FROM [dbo].[staged]) THROW 50000, N'a trigger on "a]b" added or dropped rows
Disable it for the load, or load into another table.', 1;
ALTER TABLE [dbo].[lines] WITH CHECK CHECK CONSTRAINT [fk]
